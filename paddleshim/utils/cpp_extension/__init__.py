"""`paddle.utils.cpp_extension`: building operators that are written in C++ or CUDA."""

from paddleshim._core.namespace import reexport
from paddleshim.utils.cpp_extension.cpp_extension import (
    BuildExtension,
    CppExtension,
    CUDAExtension,
    load,
    setup,
)
from paddleshim.utils.cpp_extension.extension_utils import (
    get_build_directory,
    load_op_meta_info_and_register_op,
    parse_op_info,
)

reexport(globals())
