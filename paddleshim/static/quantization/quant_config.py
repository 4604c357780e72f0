"""The operators that can be quantised, each with the slots that it reads and writes."""

_ONE_INPUT = """
    abs arg_max assign bilinear_interp bilinear_interp_v2 cast clip concat crop cumsum dropout
    expand_v2 fill_any_like flatten flatten2 flatten_contiguous_range gather gelu hard_sigmoid
    hard_swish leaky_relu logical_not mean meshgrid nearest_interp nearest_interp_v2 p_norm pad2d
    pad3d pool2d pow reduce_max reduce_mean reduce_sum relu relu6 reshape reshape2 scale
    shuffle_channel sigmoid softmax softplus split square squeeze squeeze2 swish tanh tile transpose
    transpose2 trilinear_interp unsqueeze2
"""
_TWO_INPUTS = """
    elementwise_add elementwise_mul elementwise_pow elementwise_sub equal greater_equal greater_than
    less_equal less_than logical_and not_equal
"""


def _slots(operators: str, inputs: str, outputs: str) -> dict[str, list[list[str]]]:
    return {name: [inputs.split(), outputs.split()] for name in operators.split()}


_PRODUCTS = _slots("mul matmul matmul_v2", "X Y", "Out")

SUPPORT_WEIGHT_QUANTIZATION_OP_DICT = {
    **_slots("conv2d depthwise_conv2d conv2d_transpose", "Input Filter", "Output"),
    **_PRODUCTS,
}
SUPPORT_ACT_QUANTIZATION_OP_DICT = {
    **_PRODUCTS,
    **_slots(_ONE_INPUT, "X", "Out"),
    **_slots(_TWO_INPUTS, "X Y", "Out"),
    **_slots("batch_norm group_norm instance_norm layer_norm stack", "X", "Y"),
    **_slots("slice strided_slice", "Input", "Out"),
    **_slots("lookup_table lookup_table_v2", "W Ids", "Out"),
    **_slots("prelu", "X Alpha", "Out"),
    **_slots("roi_align", "X ROIs", "Out"),
    **_slots("grid_sampler", "X Grid", "Output"),
    **_slots("top_k_v2", "X", "Out Indices"),
    **_slots("where", "Condition X Y", "Out"),
}
SUPPORT_QUANTIZATION_OP_DICT = {
    **SUPPORT_WEIGHT_QUANTIZATION_OP_DICT,
    **SUPPORT_ACT_QUANTIZATION_OP_DICT,
}
