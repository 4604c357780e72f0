"""Train a small convnet on scikit-learn's handwritten digits, in eager or in static mode.

An ordinary Paddle script: it runs the same under `paddleshim run` and on real Paddle.
"""

import argparse

import numpy as np
import paddle
import paddle.nn.functional as F
from paddle import nn
from sklearn.datasets import load_digits
from sklearn.model_selection import train_test_split


class Digits(paddle.io.Dataset):
    def __init__(self, images, labels):
        self.images = (images / 16).astype("float32").reshape(-1, 1, 8, 8)
        self.labels = labels.astype("int64")

    def __len__(self):
        return len(self.labels)

    def __getitem__(self, index):
        return self.images[index], self.labels[index]


def convnet():
    return nn.Sequential(
        nn.Conv2D(1, 16, 3, padding=1),
        nn.ReLU(),
        nn.Conv2D(16, 32, 3, padding=1),
        nn.ReLU(),
        nn.MaxPool2D(2),
        nn.Flatten(),
        nn.Dropout(0.2),
        nn.Linear(32 * 4 * 4, 10),
    )


def train_eager(train, test, epochs):
    model = convnet()
    optimizer = paddle.optimizer.Adam(3e-3, parameters=model.parameters())
    loader = paddle.io.DataLoader(train, batch_size=32, shuffle=True)
    for epoch in range(epochs):
        for images, labels in loader:
            loss = F.cross_entropy(model(images), labels)
            loss.backward()
            optimizer.step()
            optimizer.clear_grad()
        print(f"epoch {epoch + 1}: loss {float(loss):.4f}")
    model.eval()
    with paddle.no_grad():
        return model(paddle.to_tensor(test.images)).numpy()


def record_logits(training):
    with paddle.utils.unique_name.guard():  # the same names, and so the same parameters, each time
        model = convnet()
    if not training:
        model.eval()
    return model(paddle.static.data("images", [None, 1, 8, 8], "float32"))


def train_static(train, test, epochs):
    paddle.enable_static()
    labels = paddle.static.data("labels", [None], "int64")
    loss = F.cross_entropy(record_logits(training=True), labels)
    paddle.optimizer.Adam(3e-3).minimize(loss)
    evaluation = paddle.static.Program()
    with paddle.static.program_guard(evaluation, paddle.static.Program()):
        logits = record_logits(training=False)

    executor = paddle.static.Executor()
    executor.run(paddle.static.default_startup_program())
    for epoch in range(epochs):
        for rows in np.array_split(np.random.permutation(len(train)), len(train) // 32):
            feed = {"images": train.images[rows], "labels": train.labels[rows]}
            (value,) = executor.run(feed=feed, fetch_list=[loss])
        print(f"epoch {epoch + 1}: loss {value.item():.4f}")
    return executor.run(evaluation, feed={"images": test.images}, fetch_list=[logits])[0]


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--mode", choices=["eager", "static"], default="eager")
    parser.add_argument("--epochs", type=int, default=10)
    args = parser.parse_args()
    paddle.seed(0)
    np.random.seed(0)

    images, labels = load_digits(return_X_y=True)
    x_train, x_test, y_train, y_test = train_test_split(images, labels, random_state=0)
    train, test = Digits(x_train, y_train), Digits(x_test, y_test)
    logits = {"eager": train_eager, "static": train_static}[args.mode](train, test, args.epochs)
    print(f"test accuracy: {np.mean(logits.argmax(1) == test.labels):.1%}")


if __name__ == "__main__":
    main()
