"""Operators that are tested through `append_op`, against the release that has them.

Real Paddle 1.8.5 imports this, so it needs only NumPy and Python 3.7. In a row, an array or a list
of them is an input and anything else is an attribute. The gradient is that of the first output,
for the inputs after `|`.
"""

import numpy as np


def drawn(*shape, low=-2, high=2, dtype="float32"):
    """A function that draws an input, so that each row can have its own seed."""
    return lambda random: np.asarray(random.uniform(low, high, shape), dtype)


def unit(*shape):
    return drawn(*shape, low=0.1, high=0.9)


def below(limit, *shape, dtype="int64"):
    return drawn(*shape, low=0, high=limit, dtype=dtype)


def fixed(values, dtype="float32"):
    return lambda _: np.array(values, dtype)


class Row:
    def __init__(self, text, **given):
        names, _, sources = text.partition("|")
        self.operator, *self.outputs = names.split()
        self.sources = sources.split()
        slots = {name: item if isinstance(item, list) else [item] for name, item in given.items()}
        slots = {name: items for name, items in slots.items() if items and callable(items[0])}
        self.attributes = {name: item for name, item in given.items() if name not in slots}
        self.id = f"{self.operator}({', '.join(slots)}) {self.attributes}"
        random = np.random.RandomState(list(self.id.encode()))
        self.inputs = {name: [draw(random) for draw in items] for name, items in slots.items()}

    def answer(self, fluid):
        """The outputs and then the gradients. `fluid` is `paddle.fluid` or `paddle.base`."""
        program, feed, attrs = fluid.Program(), {}, dict(self.attributes)
        block = program.global_block()

        def fed(name, array):
            feed[name] = array
            return block.create_var(name=name, shape=array.shape, dtype=array.dtype, is_data=True)

        with fluid.program_guard(program, fluid.Program()):
            inputs = {
                slot: [fed(f"{slot}_{at}", array) for at, array in enumerate(arrays)]
                for slot, arrays in self.inputs.items()
            }
            sources = [variable for slot in self.sources for variable in inputs[slot]]
            for variable in block.vars.values():
                variable.stop_gradient = all(variable is not source for source in sources)
            outputs = {}
            for word in self.outputs:
                slot, _, shared = word.lstrip("-").partition(":")
                outputs[slot] = inputs[shared][0] if shared else block.create_var(name=slot)
            block.append_op(type=self.operator, inputs=inputs, outputs=outputs, attrs=attrs)
            fetches = [outputs[slot] for slot in self.outputs if not slot.startswith("-")]
            if sources:
                weights = np.random.RandomState(0).uniform(0.5, 1.5, fetches[0].shape)
                seed = fed("weights", weights.astype("float32"))
                fetches += fluid.gradients(fetches[:1], sources, [seed])
        executor = fluid.Executor(fluid.CPUPlace())
        return executor.run(program, feed, fetches, scope=fluid.core.Scope())


MATRIX, COLUMN, IMAGE = drawn(4, 3), drawn(4, 1), drawn(2, 4, 4, 6)
CLASSES, CLICKS, RATE = below(3, 4, 1), fixed([[0], [1], [1], [0]]), fixed([0.1])
SIGNS = fixed([[1], [-1], [1], [-1]])
SUMS = {name: drawn(4, low=1, high=3) for name in ("BatchSize", "BatchSum", "BatchSquareSum")}
VIEWED = fixed([[0, 1, 2, 3], [1, 2, 0, 1], [2, 0, 1, 3]])
NCE = {"Input": MATRIX, "Label": below(5, 4, 2), "Weight": drawn(5, 3), "Bias": drawn(5, 1)}
NEGATIVES = {"num_total_classes": 5, "num_neg_samples": 2, "custom_neg_classes": [1, 3]}
TRILINEAR = {"interp_method": "trilinear", "align_corners": False, "align_mode": 0}

#: By release. An output that starts with `-` is not compared, because Paddle leaves it unset.
#: `Output:Input` gives one variable for both.
ROWS = {}
ROWS["1.8"] = [
    Row("modified_huber_loss Out IntermediateVal | X", X=COLUMN, Y=CLICKS),
    Row("rank_loss Out | Left Right", Label=CLICKS, Left=COLUMN, Right=COLUMN),
    Row("margin_rank_loss Out Activated | X1 X2", X1=COLUMN, X2=COLUMN, Label=SIGNS, margin=0.5),
    Row("bpr_loss Y | X", X=MATRIX, Label=CLASSES),
    Row("cross_entropy Y | X", X=unit(4, 3), Label=unit(4, 3), soft_label=True),
    Row("cross_entropy2 Y MatchX -XShape | X", X=unit(4, 3), Label=CLASSES, ignore_index=1),
    Row("squared_l2_distance Out sub_result | X Y", X=MATRIX, Y=drawn(1, 3)),
    Row("cos_sim Out XNorm YNorm | X Y", X=MATRIX, Y=drawn(1, 3)),
    Row("smooth_l1_loss Out Diff | X Y", X=MATRIX, Y=MATRIX),
    Row(
        "smooth_l1_loss Out Diff | X Y",
        X=MATRIX,
        Y=MATRIX,
        InsideWeight=unit(4, 3),
        OutsideWeight=unit(4, 3),
        sigma=2.0,
    ),
    Row(
        "sigmoid_focal_loss Out | X",
        X=MATRIX,
        Label=fixed([[0], [-1], [3], [1]], "int32"),
        FgNum=fixed([2], "int32"),
        gamma=1.5,
    ),
    Row(
        "teacher_student_sigmoid_loss Y | X",
        X=fixed([[0.5], [-1], [2], [0.2], [3]]),
        Label=fixed([[-2], [-1], [0.3], [1.6], [0.5]]),
        soft_max_up_bound=2.5,
    ),
    Row(
        "center_loss Loss SampleCenterDiff CentersOut | X",
        X=MATRIX,
        Label=CLASSES,
        Centers=drawn(3, 3),
        CenterUpdateRate=RATE,
        cluster_num=3,
        need_update=True,
    ),
    Row("nce Cost SampleLogits SampleLabels | Input Weight Bias", **NCE, **NEGATIVES),
    Row("nce Cost SampleLogits SampleLabels | Input Weight Bias", **NCE, **NEGATIVES, sampler=1),
    Row(
        "hierarchical_sigmoid Out PreOut -W_Out | X W",
        X=MATRIX,
        W=drawn(4, 3),
        Label=below(5, 4, 1),
        num_classes=5,
    ),
    Row("layer_norm Y Mean Variance", X=IMAGE, begin_norm_axis=2),
    Row(
        "sample_logits SampledLogits SampledLabels -LogitsDim -LabelsDim "
        "-Samples:CustomizedSamples -Probabilities:CustomizedProbabilities",
        Logits=MATRIX,
        Labels=fixed([[0], [1], [2], [0]], "int64"),
        CustomizedSamples=fixed([[0, 1], [1, 1], [2, 1], [0, 1]], "int64"),
        CustomizedProbabilities=unit(4, 2),
        use_customized_samples=True,
        num_samples=1,
    ),
    *(
        Row("hash Out", X=below(10**6, 2, width, dtype=dtype), num_hash=2, mod_by=9000 + width)
        for width, dtype in [(1, "int32"), (3, "int32"), (2, "int64"), (9, "int64"), (11, "int32")]
    ),
    Row(
        "tree_conv Out",
        NodesVector=drawn(1, 7, 2),
        EdgeSet=fixed([[[1, 2], [1, 3], [1, 4], [2, 5], [5, 6], [0, 0]]], "int32"),
        Filter=drawn(2, 3, 2, 1),
        max_depth=3,
    ),
    Row("equal_reduce Out", X=CLICKS, Y=CLICKS),
    Row("huber_loss Out Residual | X", X=COLUMN, Y=COLUMN, delta=0.5),
    Row("soft_relu Out | X", X=MATRIX),
    Row("soft_relu Out", X=MATRIX, threshold=1.0),
    Row("matmul Out | X Y", X=drawn(3), Y=drawn(1, 2), transpose_X=True),
    Row("matmul Out | X Y", X=drawn(2, 1), Y=drawn(3), transpose_Y=True),
    Row("minus Out | X Y", X=MATRIX, Y=MATRIX),
    Row("fsp Out | X Y", X=IMAGE, Y=drawn(2, 3, 4, 6)),
    Row("spp Out | X", X=IMAGE, pyramid_height=3, pooling_type="max"),
    Row("spp Out | X", X=drawn(1, 2, 5, 7), pyramid_height=2, pooling_type="avg"),
    Row("space_to_depth Out | X", X=IMAGE, blocksize=2),
    Row("conv_shift Out | X Y", X=drawn(2, 5), Y=drawn(2, 3)),
    Row("pad_constant_like Out | Y", X=MATRIX, Y=drawn(2, 2), pad_value=1.5),
    Row("pad2d Out", X=IMAGE, Paddings=fixed([1, 0, 2, 1], "int32"), paddings=[0] * 4),
    Row("similarity_focus Out", X=IMAGE, axis=2, indexes=[0, 3]),
    Row("crop Out | X", X=MATRIX, Y=drawn(2, 2), offsets=[1, 1]),
    Row("lstm_unit H C", X=drawn(2, 12), C_prev=drawn(2, 3), forget_bias=0.5),
    Row("expand_as Out", X=drawn(2, 1), target_tensor=MATRIX),
    Row("diag Out", Diagonal=drawn(3)),
    Row("flip Out | X", X=MATRIX, dims=[1]),
    Row("roll Out | X", X=MATRIX, shifts=[1], dims=[0]),
    Row("trace Out | Input", Input=IMAGE, dim1=1, dim2=-1),
    Row("fill Out", value=[1.0, 2.0], shape=[2, 1], dtype=2),
    Row("isfinite Out", X=fixed([1, np.inf])),
    Row("isinf Out", X=fixed([1, np.inf])),
    Row("isnan Out", X=fixed([1, np.inf])),
    Row("one_hot Out", X=fixed([[1], [5], [-1]], "int64"), depth=3, allow_out_of_range=True),
    Row("unique Out Index", X=fixed([5, 1, 5, 3, 1], "int64"), dtype=2),
    Row("unique_with_counts Out Index Count", X=fixed([5, 1, 5, 3, 1], "int64"), dtype=3),
    Row("sampling_id Out", X=unit(4, 3), min=0.8, max=0.8001),
    Row("uniform_random Out", shape=[2, 3], min=2.0, max=2.00001, diag_num=2, diag_step=3),
    Row("gaussian_random_batch_size_like Out", Input=MATRIX, shape=[-1, 2], mean=3.0, std=0.0),
    Row(
        "mean_iou OutMeanIou OutWrong OutCorrect",
        Predictions=below(3, 9, dtype="int32"),
        Labels=below(3, 9, dtype="int32"),
        InWrongs=[below(3, 4, dtype="int32")],
        InCorrects=[below(3, 4, dtype="int32")],
        InMeanIou=[RATE],
        num_classes=4,
    ),
    Row(
        "precision_recall BatchMetrics AccumMetrics AccumStatesInfo",
        MaxProbs=unit(9, 1),
        Indices=below(3, 9, 1, dtype="int32"),
        Labels=below(3, 9, 1, dtype="int32"),
        Weights=unit(9, 1),
        StatesInfo=unit(4, 4),
        class_number=4,
    ),
    Row(
        "positive_negative_pair PositivePair NegativePair NeutralPair",
        Score=fixed([[0, 1], [0, 2], [0, 2], [0, 0], [0, 5], [0, 4]]),
        Label=fixed([[1], [2], [0], [1], [3], [1]]),
        QueryID=fixed([[7], [7], [7], [2], [2], [7]], "int64"),
        Weight=unit(6, 1),
        column=-1,
    ),
    Row("proximal_gd ParamOut", Param=MATRIX, Grad=MATRIX, LearningRate=RATE, l1=3.0, l2=0.2),
    Row(
        "proximal_adagrad ParamOut MomentOut",
        Param=MATRIX,
        Moment=unit(4, 3),
        Grad=MATRIX,
        LearningRate=RATE,
        l1=3.0,
        l2=0.2,
    ),
    Row(
        "lars_momentum ParamOut VelocityOut",
        Param=MATRIX,
        Grad=MATRIX,
        Velocity=MATRIX,
        LearningRate=RATE,
        mu=0.9,
        lars_coeff=0.5,
        lars_weight_decay=0.1,
    ),
]
ROWS["2.6"] = [
    Row("layer_norm Y Mean Variance | X", X=IMAGE, begin_norm_axis=2),
    Row("group_norm Y Mean Variance", X=IMAGE, groups=2, data_layout="NHWC"),
    Row("instance_norm Y SavedMean SavedVariance | X", X=IMAGE, epsilon=0.1),
    Row("lrn Out MidOut | X", X=IMAGE, n=3, alpha=0.1, data_format="NHWC"),
    Row("dropout Out Mask | X", X=fixed([0, 1, 2]), dropout_prob=0.0),
    Row("dropout Out Mask", X=fixed([0, 1, 2]), dropout_prob=1.0),
    Row("rrelu Out Noise | X", X=MATRIX, lower=0.1, upper=0.3, is_test=True),
    Row("cvm Y | X", X=unit(4, 3), CVM=unit(4, 2)),
    Row("cvm Y | X", X=unit(4, 3), CVM=unit(4, 2), use_cvm=False),
    Row("data_norm Y Means Scales | X BatchSize BatchSum BatchSquareSum", X=VIEWED, **SUMS),
    Row(
        "data_norm Y Means Scales | BatchSize BatchSum BatchSquareSum", X=VIEWED, **SUMS, slot_dim=2
    ),
    Row("matmul Out", X=drawn(2, 3, 4), Y=drawn(2, 4, 5), head_number=2),
    Row("matmul Out", X=drawn(2, 3, 4), Y=drawn(2, 2, 6), head_number=2, alpha=2.0),
    Row("grad_add Out", X=MATRIX, Y=drawn(3)),
    Row("trilinear_interp_v2 Out", X=drawn(1, 1, 3, 3, 3), out_d=1, out_h=2, out_w=1, **TRILINEAR),
    Row("transfer_layout Out", X=IMAGE, src_layout=0, dst_layout=1),
    Row("fill_zeros_like2 Out", X=MATRIX, dtype=5),
    Row(
        "uniform_random_batch_size_like Out",
        Input=MATRIX,
        shape=[2, 1],
        output_dim_idx=1,
        max=-0.99999,
    ),
    Row(
        "sparse_momentum ParamOut VelocityOut",
        Param=MATRIX,
        Grad=drawn(3, 3),
        Velocity=MATRIX,
        Index=fixed([2, 0, 2], "int64"),
        LearningRate=RATE,
        mu=0.9,
        use_nesterov=True,
    ),
    Row(
        "adam ParamOut Moment1Out Moment2Out Beta1PowOut Beta2PowOut",
        **dict.fromkeys(["Param", "Grad", "Moment1", "Moment2"], unit(4, 3)),
        **dict.fromkeys(["LearningRate", "Beta1Pow", "Beta2Pow"], unit(1)),
        **dict.fromkeys(["Beta1Tensor", "Beta2Tensor", "EpsilonTensor"], unit(1)),
    ),
]
