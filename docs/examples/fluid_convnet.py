"""Train a small convnet on scikit-learn's handwritten digits, as Paddle 1.8 scripts did.

It never asks for static mode, which was then the default.
"""

import argparse
import tempfile

import numpy as np
import paddle
import paddle.fluid as fluid
from sklearn.datasets import load_digits
from sklearn.model_selection import train_test_split


def convnet(image):
    hidden = fluid.layers.conv2d(image, num_filters=16, filter_size=3, padding=1)
    hidden = fluid.layers.batch_norm(hidden, act="relu")
    hidden = fluid.nets.simple_img_conv_pool(
        hidden, num_filters=32, filter_size=3, pool_size=2, pool_stride=2, act="relu"
    )
    hidden = fluid.layers.dropout(hidden, dropout_prob=0.2)
    return fluid.layers.fc(hidden, size=10, act="softmax")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--epochs", type=int, default=10)
    args = parser.parse_args()
    fluid.default_startup_program().random_seed = 1

    images, labels = load_digits(return_X_y=True)
    x_train, x_test, y_train, y_test = train_test_split(images / 16, labels, random_state=0)
    samples = paddle.reader.shuffle(lambda: zip(x_train, y_train, strict=True), buf_size=500)
    batches = paddle.batch(samples, batch_size=32)

    image = fluid.layers.data(name="image", shape=[1, 8, 8], dtype="float32")
    label = fluid.layers.data(name="label", shape=[1], dtype="int64")
    prediction = convnet(image)
    loss = fluid.layers.mean(fluid.layers.cross_entropy(input=prediction, label=label))
    optimizer = fluid.optimizer.AdamOptimizer(
        learning_rate=fluid.layers.piecewise_decay(boundaries=[300], values=[3e-3, 1e-3]),
        regularization=fluid.regularizer.L2Decay(1e-4),
    )
    optimizer.minimize(loss)

    place = fluid.CUDAPlace(0) if fluid.is_compiled_with_cuda() else fluid.CPUPlace()
    executor = fluid.Executor(place)
    executor.run(fluid.default_startup_program())
    feeder = fluid.DataFeeder(feed_list=[image, label], place=place)
    for epoch in range(args.epochs):
        for batch in batches():
            (value,) = executor.run(feed=feeder.feed(batch), fetch_list=[loss])
        print(f"epoch {epoch + 1}: loss {value[0]:.4f}")

    with tempfile.TemporaryDirectory() as folder:
        fluid.io.save_inference_model(folder, ["image"], [prediction], executor)
        with fluid.scope_guard(fluid.core.Scope()):
            program, feeds, fetches = fluid.io.load_inference_model(folder, executor)
            feed = {feeds[0]: x_test.reshape(-1, 1, 8, 8).astype("float32")}
            (scores,) = executor.run(program, feed=feed, fetch_list=fetches)
    print(f"test accuracy: {np.mean(scores.argmax(1) == y_test):.1%}")


if __name__ == "__main__":
    main()
