"""PaddleX's eager networks behind PaddleOCR 3 and PP-StructureV3: saved as safetensors, loaded as
its engine does, and run.
"""

import sys
import tempfile
import traceback

import _kit as kit
import _paddlex as px

results = {}
for name in sys.argv[1:] or px.NETS:
    try:
        model, state = px.network(name)
        with tempfile.TemporaryDirectory() as folder:
            px.write_weights(model, folder, px.NETS[name][2])
            model = type(model).from_pretrained(
                folder, use_safetensors=True, convert_from_hf=True, dtype="float32"
            )
        model.eval()
        results[name] = {
            "state": state,
            "outputs": [kit.sample(out) for out in model(px.inputs(name))],
        }
    except Exception as error:
        traceback.print_exc(-4)
        results[name] = f"{type(error).__name__}: {error}"[:300]
kit.emit(**results)
