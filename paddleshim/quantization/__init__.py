"""`paddle.quantization`: quantising a model while it trains, or afterwards."""

from paddleshim._core.namespace import alias_module as _alias_module
from paddleshim._core.namespace import reexport
from paddleshim.quantization import factory, quantize
from paddleshim.quantization.config import QuantConfig
from paddleshim.quantization.factory import BaseObserver, BaseQuanter, quanter
from paddleshim.quantization.imperative.ptq import ImperativePTQ, PTQConfig, default_ptq_config
from paddleshim.quantization.imperative.ptq_quantizer import *
from paddleshim.quantization.imperative.ptq_quantizer import (
    SUPPORT_ACT_QUANTIZERS,
    SUPPORT_WT_QUANTIZERS,
)
from paddleshim.quantization.imperative.qat import ImperativeQuantAware
from paddleshim.quantization.quantize import PTQ, QAT

for _name in ("base_observer", "base_quanter"):
    _alias_module(f"{__name__}.{_name}", factory)
for _name in ("ptq", "qat", "wrapper"):
    _alias_module(f"{__name__}.{_name}", quantize)

reexport(globals())
