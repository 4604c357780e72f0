"""Time two models of LoD tensors on one thread, in CPU milliseconds.

Run it under Paddle 1.8.5, and under paddleshim as release 1.8. The tagger has the layers and sizes
of Baidu's LAC, and goes through the predictor. The classifier is the book's stacked LSTM.
"""

import tempfile
import time

import numpy as np
from paddle import fluid

L, CPU, WORDS = fluid.layers, fluid.CPUPlace(), 20_000
random = np.random.RandomState(0)


def sentences(count, shortest, longest):
    lengths = random.randint(shortest, longest + 1, count)
    return random.randint(0, WORDS, (lengths.sum(), 1)), lengths.tolist()


def report(name, step, batches):
    """The least of five passes, each over all batches."""
    times = []
    for _ in range(5):
        start = time.process_time()
        for batch in batches:
            step(batch)
        times.append((time.process_time() - start) / len(batches))
    print(f"{name}: {1000 * min(times):.2f} ms")


def tagger():
    x = L.embedding(fluid.data("words", [None, 1], "int64", lod_level=1), [WORDS, 128])
    for _ in range(2):
        x = L.concat(
            [L.dynamic_gru(L.fc(x, 384), 128, is_reverse=back) for back in (False, True)], 1
        )
    L.create_parameter([59, 57], "float32", "moves")
    tags = L.crf_decoding(L.fc(x, 57), fluid.ParamAttr("moves"))
    executor = fluid.Executor(CPU)
    executor.run(fluid.default_startup_program())
    with tempfile.TemporaryDirectory() as folder:
        fluid.io.save_inference_model(folder, ["words"], [tags], executor)
        config = fluid.core.AnalysisConfig(folder)
        config.disable_glog_info()
        predictor = fluid.core.create_paddle_predictor(config)

    def predict(batch):
        tensor = fluid.core.PaddleTensor(batch[0])
        tensor.lod = [np.cumsum([0, *batch[1]]).tolist()]
        return predictor.run([tensor])[0].as_ndarray()

    report("tagging 1 sentence", predict, [sentences(1, 5, 60) for _ in range(50)])
    report("tagging 64 sentences", predict, [sentences(64, 5, 60) for _ in range(4)])


def classifier():
    words = fluid.data("words", [None, 1], "int64", lod_level=1)
    label = fluid.data("label", [None, 1], "int64")
    inputs = [L.embedding(words, [WORDS, 128], is_sparse=True)]
    for depth in range(3):
        mapped = L.fc(inputs, 512)
        inputs = [mapped, L.dynamic_lstm(mapped, 512, is_reverse=depth == 1)[0]]
    chances = L.fc([L.sequence_pool(x, "max") for x in inputs], 2, act="softmax")
    loss = L.mean(L.cross_entropy(chances, label))
    fluid.optimizer.Adagrad(0.002).minimize(loss)
    executor = fluid.Executor(CPU)
    executor.run(fluid.default_startup_program())

    def train(batch):
        labels = np.arange(len(batch[1])).reshape(-1, 1) % 2
        feed = {"words": fluid.create_lod_tensor(batch[0], [batch[1]], CPU), "label": labels}
        return executor.run(feed=feed, fetch_list=[loss], use_program_cache=True)

    report("a training step on 32 reviews", train, [sentences(32, 10, 200) for _ in range(2)])


for model in (tagger, classifier):
    with fluid.program_guard(fluid.Program(), fluid.Program()), fluid.scope_guard(fluid.Scope()):
        model()
