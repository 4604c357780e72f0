"""`paddle.fluid.param_attr`."""

from paddleshim.framework.param_attr import ParamAttr
from paddleshim.static.nn.weight_norm import WeightNormParamAttr

__all__ = ["ParamAttr", "WeightNormParamAttr"]
