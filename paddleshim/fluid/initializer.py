"""`paddle.fluid.initializer`: the short names stand for the classes with the old arguments."""

# ruff: noqa: F401  (it gathers names)

from paddleshim._core.namespace import reexport
from paddleshim.nn.initializer import (
    Bilinear,
    ConstantInitializer,
    Initializer,
    MSRAInitializer,
    NormalInitializer,
    NumpyArrayInitializer,
    TruncatedNormalInitializer,
    UniformInitializer,
    XavierInitializer,
    calculate_gain,
    set_global_initializer,
)

BilinearInitializer = Bilinear
Constant = ConstantInitializer
MSRA = MSRAInitializer
Normal = NormalInitializer
TruncatedNormal = TruncatedNormalInitializer
Uniform = UniformInitializer
Xavier = XavierInitializer

reexport(globals())
