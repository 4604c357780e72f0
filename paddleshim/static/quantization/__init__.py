"""`paddle.static.quantization`: quantising a saved model."""

from paddleshim._core.namespace import reexport
from paddleshim._unsupported import mark_unsupported as _mark
from paddleshim.static.quantization.post_training_quantization import (
    PostTrainingQuantization,
    PostTrainingQuantizationProgram,
)

_mark(
    globals(),
    """AddQuantDequantForInferencePass AddQuantDequantPass AddQuantDequantPassV2 ConvertToInt8Pass
    OutScaleForInferencePass OutScaleForTrainingPass QuantizationFreezePass QuantWeightPass
    QuantizationTransformPass QuantizationTransformPassV2 ReplaceFakeQuantDequantPass
    TransformForMobilePass convert quant_aware""",
    "there is no IrGraph; use PostTrainingQuantization, or ImperativeQuantAware in eager mode",
)

reexport(globals())
