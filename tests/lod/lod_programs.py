"""Small programs on LoD tensors, written so that Paddle 1.8.5 runs them too.

Run this file with Paddle 1.8.5, which needs Python 3.7, to rewrite `answers.json`.
"""

import json
from pathlib import Path

import numpy as np

if __name__ == "__main__":
    from paddle import fluid
else:
    from paddleshim import fluid

L, CPU, ANSWERS = fluid.layers, fluid.CPUPlace(), Path(__file__).with_name("answers.json")
LENGTHS = [2, 4, 1, 3]
CASES = {}


def floats(*shape, seed=0):
    return np.random.RandomState(seed).uniform(-1, 1, shape).round(2).astype("float32")


def rows(width, *levels, seed=0):
    """A feed of sequences: its rows, and then the lengths at each level."""
    levels = levels or (LENGTHS,)
    return (floats(sum(levels[-1]), width, seed=seed), *levels)


def ids(below, lengths=LENGTHS, seed=0, dtype="int64"):
    return np.random.RandomState(seed).randint(0, below, (sum(lengths), 1)).astype(dtype), lengths


def column(*values, dtype="int64"):
    return np.array(values, dtype).reshape(-1, 1)


def case(name, build, *feeds, grad=1):
    """The gradients of the first result's squares, for the first `grad` inputs, are results too."""
    CASES[name] = build, [feed if isinstance(feed, tuple) else (feed,) for feed in feeds], grad


def record(name):
    """Build a case in the default programs. Gives its inputs, its feed and its results."""
    build, feeds, grad = CASES[name]
    inputs, feed = [], {}
    for at, (array, *levels) in enumerate(feeds):
        inputs.append(fluid.data(f"x{at}", [None, *array.shape[1:]], array.dtype, len(levels)))
        feed[f"x{at}"] = fluid.create_lod_tensor(array, levels, CPU) if levels else array
        inputs[-1].stop_gradient = at >= grad
    results = build(*inputs)
    return inputs, feed, list(results) if isinstance(results, (list, tuple)) else [results]


def start():
    """An executor, once the parameters have values that depend only on their order."""
    executor = fluid.Executor(CPU)
    executor.run(fluid.default_startup_program())
    for at, parameter in enumerate(fluid.default_main_program().all_parameters()):
        tensor = fluid.global_scope().find_var(parameter.name).get_tensor()
        tensor.set(floats(*parameter.shape, seed=at + 10), CPU)
    return executor


def described(tensor):
    array = np.array(tensor)
    values = [float(f"{value:.6g}") for value in array.ravel().tolist()]
    return [str(array.dtype), list(array.shape), tensor.lod(), values]


def run(name):
    inputs, feed, results = record(name)
    if CASES[name][2]:
        fluid.backward.append_backward(L.reduce_sum(L.square(results[0])))
        wanted = [*inputs[: CASES[name][2]], *fluid.default_main_program().all_parameters()]
        results += [f"{variable.name}@GRAD" for variable in wanted]
    return list(map(described, start().run(feed=feed, fetch_list=results, return_numpy=False)))


NESTED, GAPS = ([2, 1, 2], [1, 3, 2, 2, 1]), [0, 3, 0, 2, 0]

# How LoD passes


def dense_layers(x, words):
    hidden = L.fc([x, L.embedding(words, [5, 2])], 3, act="relu")
    hidden = L.layer_norm(L.concat([hidden, x * 2.0], 1))
    return hidden, L.reshape(x, [-1, 3, 1]), L.reshape(x, [-1]), L.reduce_sum(x, 1), L.topk(x, 1)[1]


def batch_sized(x):
    return [L.fill_constant_batch_size_like(y, [-1, 2], "int64", 7) for y in (x, L.sums([x, x]))]


def branched(x):
    twice = L.cond(L.reduce_sum(x) < 100, lambda: x * 2.0, lambda: x * 3.0)
    return L.sequence_reverse(twice), twice


def scored(x, label):
    chances, counted = L.softmax(x), L.create_tensor("int32")
    L.accuracy(chances, label, total=counted)
    return L.cross_entropy(chances, label), counted


case("scored", scored, rows(3), ids(3), grad=0)
case("dense_layers", dense_layers, rows(3), ids(5))
case("concat_rows", lambda x, y: L.concat([x, y]), rows(2), rows(2, [1, 2]), grad=0)
case("batch_size", batch_sized, rows(2, *NESTED), grad=0)
case("branch", branched, rows(2), grad=0)

# Sequence layers

for kind in ("average", "sum", "sqrt", "max", "last", "first"):
    case(f"pool_{kind}", lambda x, k=kind: L.sequence_pool(x, k, pad_value=7.0), rows(2, GAPS))
case("pool_ties", lambda x: L.sequence_pool(x, "max"), (np.ones((5, 2, 2), "float32"), [2, 3]))
case("pool_twice", lambda x: L.sequence_last_step(L.sequence_pool(x, "max")), rows(2, *NESTED))
case("softmax", lambda x: L.sequence_softmax(x * 30.0), rows(1))
case("conv", lambda x: L.sequence_conv(x, 2, 4, act="tanh"), rows(2))
case("conv_ahead", lambda x: L.sequence_conv(x, 2, 3, padding_start=0), rows(2, GAPS))
case("conv_pool", lambda x: fluid.nets.sequence_conv_pool(x, 2, 3), rows(2))
case("row_conv", lambda x: L.row_conv(x, 2), rows(2))
case(
    "concat", lambda x: L.sequence_concat([x, L.sequence_reshape(L.concat([x, x], 1), 2)]), rows(2)
)
case("slice", L.sequence_slice, rows(2), column(1, 1, 0, 0), column(1, 2, 1, 3))
case("expand_rows", L.sequence_expand, floats(5, 2), rows(1, GAPS))
case("expand", lambda x, y: L.sequence_expand(x, y, 0), rows(2, [2, 1, 3]), rows(1, *NESTED))
case("expand_as", L.sequence_expand_as, floats(4, 2), rows(1))
case("pad", lambda x: L.sequence_pad(x, L.assign(floats(2)), 5), rows(2, GAPS))
case("unpad", L.sequence_unpad, floats(3, 4), np.array([4, 0, 2]))
case("reverse", L.sequence_reverse, rows(2, GAPS))
case("scatter", L.sequence_scatter, floats(4, 3), ids(3), rows(1), grad=0)
case("enumerate", lambda x: L.sequence_enumerate(x, 3, 9), ids(5), grad=0)
case("reset", lambda x, y: L.lod_reset(x, y), rows(1), np.array([0, 7, 10], "int32"))
case("append", lambda x: L.lod_append(x, [0, 1, 1, 2, 3, 4, 5, 6, 7, 8, 10]), rows(1), grad=0)
case("patches", lambda x: L.im2sequence(x, [2, 3], [1, 2], [1, 0, 0, 1]), floats(2, 2, 3, 4))
case(
    "patches_of_real_sizes",
    lambda x, sizes: L.im2sequence(x, 2, 1, 0, sizes, 2),
    floats(2, 1, 4, 4),
    np.array([[7, 5], [4, 8]], "float32"),
    grad=0,
)

# Recurrences


def dynamic_rnn(x, first, context):
    rnn = L.DynamicRNN()
    with rnn.block():
        step, whole = rnn.step_input(x), rnn.static_input(context)
        state, count = rnn.memory(first, need_reorder=True), rnn.memory(shape=[1], value=1.0)
        weights = L.sequence_softmax(L.fc(whole + L.sequence_expand(state, whole), 1))
        read = L.sequence_pool(L.elementwise_mul(whole, L.reshape(weights, [-1]), 0), "sum")
        new = L.fc([step, state, read], 2, act="tanh")
        rnn.update_memory(state, new)
        rnn.update_memory(count, count + 1.0)
        rnn.output(new, count)
    return rnn()


def nested_rnn(x):
    outer = L.DynamicRNN()
    with outer.block():
        sentence, inner = outer.step_input(x), L.DynamicRNN()
        with inner.block():
            word, total = inner.step_input(sentence), inner.memory(shape=[2])
            inner.update_memory(total, total + word)
            inner.output(total + word)
        outer.output(inner(), L.sequence_last_step(inner()))
    return outer()


def rnn_by_inner_level(x):
    rnn = L.DynamicRNN()
    with rnn.block():
        rnn.output(rnn.step_input(x, level=1) * 2.0)
    return rnn()


def if_else(x, chosen):
    branches = L.IfElse(L.cast(chosen, "bool"))
    with branches.true_block():
        branches.output(L.fc(branches.input(x), 2))
    with branches.false_block():
        branches.output(L.exp(branches.input(x)))
    return branches()


def lstmp(x, h, c):
    options = {"cell_activation": "relu", "cell_clip": 0.6, "proj_clip": 0.3}
    return L.dynamic_lstmp(x, 12, 2, h_0=h, c_0=c, **options)


STATES = floats(4, 2, seed=1), floats(4, 2, seed=2)
case("lstm", lambda x: L.dynamic_lstm(x, 8), rows(8, GAPS))
case(
    "lstm_state",
    lambda x, h, c: L.dynamic_lstm(x, 8, h, c, is_reverse=True),
    rows(8),
    *STATES,
    grad=3,
)
case("lstm_plain", lambda x: L.dynamic_lstm(x, 8, use_peepholes=False), rows(8))
case("lstm_cell_read", lambda x: L.fc(L.dynamic_lstm(x, 8), 2), rows(8))
case("lstm_relu", lambda x: L.dynamic_lstm(x, 8, candidate_activation="relu"), rows(8))
case("lstmp", lstmp, rows(12), STATES[0], floats(4, 3), grad=3)
case("gru", lambda x: L.dynamic_gru(x, 2, is_reverse=True), rows(6, GAPS))
case(
    "gru_origin",
    lambda x, h: L.dynamic_gru(x, 2, h_0=h, origin_mode=True),
    rows(6),
    STATES[0],
    grad=2,
)
case("gru_relu", lambda x: L.dynamic_gru(x, 2, candidate_activation="relu"), rows(6))
case("dynamic_rnn", dynamic_rnn, rows(2), STATES[0], rows(2, [1, 2, 3, 2], seed=3), grad=3)
case("nested_rnn", nested_rnn, rows(2, *NESTED), grad=0)
case("rnn_by_inner_level", rnn_by_inner_level, rows(2, *NESTED), grad=0)
case("if_else", if_else, floats(4, 2), column(0, 1, 1, 0))
case("if_else_one_side", if_else, floats(2, 2), column(0, 0), grad=0)
case("if_else_sequences", if_else, rows(2), column(1, 0, 0, 1), grad=0)

# Tags and transcripts


def crf(x, tags):
    loss = L.linear_chain_crf(x, tags, fluid.ParamAttr("moves"))
    return [loss] + [L.crf_decoding(x, fluid.ParamAttr("moves"), label) for label in (None, tags)]


def distance(x, label):
    return L.edit_distance(L.ctc_greedy_decoder(x, 0), label, ignored_tokens=[1], normalized=False)


case("crf", crf, rows(3), ids(3))
case("crf_gaps", lambda x, tags: crf(x, tags)[1:], rows(3, GAPS), ids(3, GAPS), grad=0)
case("ctc", lambda x, y: L.warpctc(x, y, 2, True), rows(3), ids(2, [1, 2, 1, 1], dtype="int32"))
case("ctc_decoded", lambda x: L.ctc_greedy_decoder(x, 0), rows(3), grad=0)
case("ctc_blank", lambda x: L.ctc_greedy_decoder(x, 0), rows(1), grad=0)
case("edit_distance", distance, rows(4), ids(4, [3, 1, 2, 2]), grad=0)
for scheme, tags in {"IOB": 2, "IOE": 2, "IOBES": 4, "plain": 1}.items():
    right = ids(3 * tags + 1, [25, 1, 34])
    guessed = np.where(floats(60, 1) > 0.6, 0, right[0]), right[1]
    case(scheme, lambda x, y, s=scheme: L.chunk_eval(x, y, s, 3, [1]), guessed, right, grad=0)


def beam_search(first, zeros, table):
    """Three sources, of which some end early."""
    step, last = L.zeros([1], "int64"), L.fill_constant([1], "int64", 5)
    tokens, scores = L.array_write(first, step), L.array_write(zeros, step)
    running = L.less_than(step, last)
    with L.While(running).block():
        prefixes, totals = L.array_read(tokens, step), L.array_read(scores, step)
        chances = L.lod_reset(L.softmax(L.gather(table, L.reshape(prefixes, [-1]))), prefixes)
        chosen, totals = L.beam_search(prefixes, totals, None, chances, 3, 0, is_accumulated=False)
        L.increment(step)
        L.array_write(chosen, step, tokens)
        L.array_write(totals, step, scores)
        L.logical_and(L.less_than(step, last), L.logical_not(L.is_empty(chosen)), out=running)
    return L.beam_search_decode(tokens, scores, 3, 0)


SOURCES = [1, 1, 1], [1, 1, 1]
for seed in (0, 5):
    starts = (column(1, 2, 3), *SOURCES), (np.zeros((3, 1), "float32"), *SOURCES)
    case(f"beam_search_{seed}", beam_search, *starts, 3 * floats(5, 5, seed=seed), grad=0)

# Detection


def boxes(*lengths, seed=0, side=1.0):
    corners = np.abs(floats(sum(lengths), 4, seed=seed)) * side / 2
    corners[:, 2:] += corners[:, :2] + side / 10
    return corners, list(lengths)


def ssd(features, image, truth, labels):
    maps = [features, L.pool2d(features, 2, pool_stride=2), L.pool2d(features, 4)]
    deltas, scores, *priors = L.multi_box_head(maps, image, 8, 3, [[2.0], [], []], 30, 90)
    found = L.detection_output(deltas, scores, *priors, keep_top_k=3)
    loss = L.ssd_loss(deltas, scores, truth, labels + 1, *priors, overlap_threshold=0.3)
    return loss, found


def two_stages(features, info, truth, classes):
    """Faster R-CNN, from the proposals to the final boxes."""
    anchors, variances = L.anchor_generator(features, [8, 16], [1.0], [1.0] * 4, [8.0, 8.0])
    scores, deltas = L.sigmoid(features[:, :2]), features * 0.2
    rois, chances = L.generate_proposals(scores, deltas, info, anchors, variances, 20, 5, 0.7)
    levels, places = L.distribute_fpn_proposals(rois, 2, 3, 3, 12)
    pooled = L.concat([L.roi_align(features, level, 1, 1, 0.125) for level in levels])
    rows = L.reshape(L.gather(pooled, places), [-1, 2, 4])
    moved = L.box_clip(
        L.box_coder(rois, [0.1] * 4, rows, "decode_center_size", False, axis=1), info
    )
    found = L.multiclass_nms(moved, L.softmax(rows[:, :, 0]), 0.1, 10, 4, normalized=False)
    crowd, options = classes * 0, {"class_nums": 3, "use_random": False}
    drawn = L.generate_proposal_labels(rois, classes + 1, crowd, truth, info, 6, **options)
    collected = L.collect_fpn_proposals([rois, rois + 1.0], [chances, chances * 0.9], 2, 3, 12)
    return [found, collected, *drawn[:3]]


def anchor_targets(deltas, anchors, info, truth, classes):
    operands, crowd = (deltas, deltas[:, :, :1], anchors, anchors, truth), classes * 0
    return [
        *L.rpn_target_assign(*operands, crowd, info, 6, use_random=False),
        *L.retinanet_target_assign(*operands, classes + 1, crowd, info),
    ]


def regions(x, rois):
    pooled = L.roi_pool(x, rois, 2, 2, 3.0), L.psroi_pool(x, rois, 2, 3.0, 2, 1)
    return [*pooled, L.prroi_pool(x, rois, 3.0, 2, 2)]


def suppressed(corners, scores, threshold):
    found = L.multiclass_nms(corners, scores, threshold, 10, 4)
    return [found, *L.matrix_nms(corners, scores, 0.1, 0.1, 10, 3, return_index=True)]


INFO, CLASSES = np.array([[32, 32, 1]] * 2, "float32"), ids(2, [2, 1], dtype="int32")
TRUTH, CORNERS = boxes(2, 1, side=32), boxes(10)[0].reshape(2, 5, 4)
case("ssd", ssd, floats(2, 2, 4, 4), floats(2, 3, 8, 8), boxes(2, 1), CLASSES)
case("two_stages", two_stages, floats(2, 8, 4, 4), INFO, TRUTH, CLASSES, grad=0)
ANCHORS = boxes(9, seed=1, side=28)[0]
case("anchor_targets", anchor_targets, floats(2, 9, 4), ANCHORS, INFO, TRUTH, CLASSES, grad=0)
case("regions", regions, floats(2, 4, 4, 4), boxes(1, 2))
case("suppression", lambda *x: suppressed(*x, 0.2), CORNERS, floats(2, 3, 5), grad=0)
case("no_detections", lambda *x: suppressed(*x, 2.0), CORNERS, floats(2, 3, 5), grad=0)

if __name__ == "__main__":
    answers = []
    for name in CASES:
        programs = fluid.program_guard(fluid.Program(), fluid.Program())
        with programs, fluid.unique_name.guard(), fluid.scope_guard(fluid.Scope()):
            answers.append(f'"{name}": {json.dumps(run(name), separators=(",", ":"))}')
    ANSWERS.write_text("{\n" + ",\n".join(answers) + "\n}\n")
