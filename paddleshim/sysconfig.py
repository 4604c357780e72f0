"""`paddle.sysconfig`: where the files for building C++ operators are."""

from paddleshim import _cpp
from paddleshim._core.namespace import export


def get_include() -> str:
    """The directory that holds `paddle/extension.h`."""
    return str(_cpp.INCLUDE)


def get_lib() -> str:
    """The directory of the runtime that operators are linked with. It is there as source."""
    return str(_cpp.LIBS)


export(globals())
