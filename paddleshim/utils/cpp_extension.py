"""`paddle.utils.cpp_extension`. Operators written against Paddle's C++ headers cannot be built."""

from paddleshim._unsupported import Unsupported


def _refused(name: str) -> Unsupported:
    return Unsupported(
        f"paddle.utils.cpp_extension.{name}",
        "C++ operators need Paddle's own runtime. Write the operator on torch tensors, "
        "and wrap it with paddleshim.custom_op",
    )


BuildExtension = _refused("BuildExtension")
CppExtension = _refused("CppExtension")
CUDAExtension = _refused("CUDAExtension")
get_build_directory = _refused("get_build_directory")
load = _refused("load")
setup = _refused("setup")
