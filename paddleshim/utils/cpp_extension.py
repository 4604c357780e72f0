"""`paddle.utils.cpp_extension`. Operators written against Paddle's C++ headers cannot be built."""

import sys

from paddleshim._core.namespace import alias_module
from paddleshim._unsupported import mark_unsupported

mark_unsupported(
    globals(),
    """BuildExtension CppExtension CUDAExtension get_build_directory load setup
    load_op_meta_info_and_register_op""",
    "C++ operators need Paddle's own runtime. Write the operator on torch tensors, "
    "and wrap it with paddleshim.custom_op",
)

__path__: list[str] = []
alias_module(f"{__name__}.extension_utils", sys.modules[__name__])
