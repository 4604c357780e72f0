"""PaddleDetection's own `Trainer`, end to end, on drawn rectangles. Nothing is downloaded.

PYTHONPATH=PACKAGES paddleshim run --paddle-version 2.6 detector_training.py

It trains, evaluates, resumes from a checkpoint, predicts and exports, and fails unless the loss
falls, the resumed run ends where the whole one did, and the exported model finds the same boxes.
"""

import json
import os
import tempfile
from pathlib import Path

import numpy as np
import offline  # noqa: F401
import paddle
from PIL import Image, ImageDraw
from ppdet.core.workspace import load_config
from ppdet.engine import Trainer
from ppdet.engine.callbacks import Callback

SIZE, IMAGES = 64, 8
CONFIG = Path(__file__).resolve().with_name("shapes.yml")


def draw_dataset():
    random, images, boxes = np.random.RandomState(0), [], []
    os.mkdir("images")
    for index in range(IMAGES):
        x, y, width, height = map(int, [*random.randint(2, 24, 2), *random.randint(24, 38, 2)])
        image = Image.new("RGB", (SIZE, SIZE), "gray")
        ImageDraw.Draw(image).rectangle([x, y, x + width, y + height], ["red", "blue"][index % 2])
        image.save(f"images/{index}.png")
        images.append({"id": index, "file_name": f"{index}.png", "width": SIZE, "height": SIZE})
        box = {"bbox": [x, y, width, height], "area": width * height, "iscrowd": 0}
        boxes.append({"id": index + 1, "image_id": index, "category_id": index % 2 + 1, **box})
    classes = [{"id": 1, "name": "red"}, {"id": 2, "name": "blue"}]
    dataset = {"info": {}, "images": images, "annotations": boxes, "categories": classes}
    Path("boxes.json").write_text(json.dumps(dataset))


class History(Callback):
    """The loss of each step, and the mean average precision of each evaluation."""

    def __init__(self, trainer):
        super().__init__(trainer)
        self.losses, self.precisions = [], []
        trainer.register_callbacks([self])

    def on_step_end(self, status):
        if status["mode"] == "train":
            self.losses.append(float(status["training_staus"].meters["loss"].value))

    def on_epoch_end(self, status):
        if status["mode"] == "eval":
            self.precisions.append(self.model._metrics[0].get_results()["bbox"][0])


def start(mode):
    """A trainer whose parameters have the names that they would in a new process."""
    paddle.utils.unique_name.switch()
    return Trainer(load_config(str(CONFIG)), mode)


def exported_boxes(image):
    folder = "exported/shapes"
    config = paddle.inference.Config(f"{folder}/model.pdmodel", f"{folder}/model.pdiparams")
    predictor = paddle.inference.create_predictor(config)
    pixels = np.float32(Image.open(image)).transpose(2, 0, 1)[None] / 255
    inputs = {"image": pixels, "scale_factor": np.ones([1, 2], "float32")}
    for name in predictor.get_input_names():
        predictor.get_input_handle(name).copy_from_cpu(inputs[name])
    predictor.run()
    return predictor.get_output_handle(predictor.get_output_names()[0]).copy_to_cpu()


def main():
    paddle.seed(0)
    draw_dataset()

    whole = History(start("train"))
    whole.model.train(validate=True)
    assert whole.losses[-1] < whole.losses[0] / 2, whole.losses

    resumed = History(start("train"))
    resumed.model.resume_weights("output/shapes/27")  # two epochs from the end
    resumed.model.train()
    np.testing.assert_allclose(resumed.losses, whole.losses[-4:], rtol=1e-4)

    evaluated = History(start("eval"))
    evaluated.model.load_weights("output/shapes/model_final")
    evaluated.model.evaluate()
    assert evaluated.precisions[0] > 0.3, evaluated.precisions
    np.testing.assert_allclose(evaluated.precisions[0], whole.precisions[-1], atol=0.02)

    tester = start("test")
    tester.load_weights("output/shapes/model_final")
    boxes = tester.predict(["images/0.png"], visualize=False)[0]["bbox"]
    tester.export("exported")
    np.testing.assert_allclose(exported_boxes("images/0.png"), boxes, rtol=1e-3, atol=1e-3)
    print(
        f"The loss fell from {whole.losses[0]:.2f} to {whole.losses[-1]:.2f}, and the mAP is "
        f"{evaluated.precisions[0]:.2f}. Resuming and exporting changed nothing."
    )


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        os.chdir(folder)
        main()
