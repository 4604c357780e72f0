"""PaddleClas PP-LCNet from model to deployment: to_static, jit.save, jit.load and a
paddle.inference predictor.
"""

import os

import _kit as kit
import paddle
import paddleclas
from paddle import inference

model = paddleclas.PPLCNet_x0_5(class_num=10, dropout_prob=0.0)
state = kit.fill(model)
images = kit.normal("images", 4, 3, 64, 64) + kit.normal("tint", 4, 3, 1, 1)
with paddle.no_grad():  # with drawn statistics the signal dies out or blows up, so let them settle
    for _ in range(40):
        model(paddle.to_tensor(images))
model.eval()
eager = model(paddle.to_tensor(images))

spec = paddle.static.InputSpec([None, 3, 64, 64], "float32", "x")
paddle.jit.save(paddle.jit.to_static(model, input_spec=[spec], full_graph=True), "export/inference")
loaded = paddle.jit.load("export/inference")(paddle.to_tensor(images[:3]))

graph = next(p for p in ("export/inference.json", "export/inference.pdmodel") if os.path.exists(p))
config = inference.Config(graph, "export/inference.pdiparams")
config.disable_gpu()
config.disable_mkldnn()
config.disable_glog_info()
predictor = inference.create_predictor(config)
predictor.get_input_handle("x").copy_from_cpu(images[2:])
predictor.run()
served = predictor.get_output_handle(predictor.get_output_names()[0]).copy_to_cpu()
kit.emit(
    state=state,
    eager=kit.sample(eager),
    loaded=kit.sample(loaded),
    inputs=predictor.get_input_names(),
    served=kit.sample(served),
)
