"""`paddle.utils.cpp_extension`. Operators written against Paddle's C++ headers cannot be built."""

import sys

from paddleshim._core.namespace import alias_module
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
load_op_meta_info_and_register_op = _refused("load_op_meta_info_and_register_op")
setup = _refused("setup")

__path__: list[str] = []
alias_module(f"{__name__}.extension_utils", sys.modules[__name__])
