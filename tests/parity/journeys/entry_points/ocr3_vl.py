"""PaddleOCR-VL through paddlex.create_model: a small model folder is written, loaded, and asked to
read a page.
"""

import io
import json
from pathlib import Path

import _kit as kit
import _paddlex as px
import paddlex
import sentencepiece
from paddlex.inference.models.doc_vlm.modeling import PaddleOCRVLForConditionalGeneration as VL

options = {
    "vocab_size": 48,
    "hidden_size": 32,
    "intermediate_size": 48,
    "num_hidden_layers": 2,
    "num_attention_heads": 4,
    "num_key_value_heads": 2,
    "head_dim": 16,
    "image_token_id": 4,
    "video_token_id": 5,
    "vision_start_token_id": 3,
    "use_cache": True,
    "rope_scaling": {"mrope_section": [2, 3, 3], "rope_type": "default", "type": "default"},
    "vision_config": {
        "hidden_size": 32,
        "intermediate_size": 48,
        "num_hidden_layers": 1,
        "num_attention_heads": 2,
        "image_size": 56,
    },
}
model = VL(VL.config_class(**options))
state = kit.fill(model)
folder = Path("vl")
px.write_weights(model, folder, options)
marks, pieces = ["<|IMAGE_START|>", "<|IMAGE_PLACEHOLDER|>", "<|video_pad|>"], io.BytesIO()
sentencepiece.SentencePieceTrainer.train(
    sentence_iterator=iter(["".join(px.CHARS) + " OCR:#?"]),
    model_writer=pieces,
    model_type="char",
    vocab_size=48,
    user_defined_symbols=marks,
    minloglevel=2,
)
(folder / "tokenizer.model").write_bytes(pieces.getvalue())
(folder / "tokenizer_config.json").write_text("{}")
(folder / "chat_template.jinja").write_text(
    marks[0] + marks[1] + "{{ messages[0]['content'][1]['text'] }}"
)
(folder / "preprocessor_config.json").write_text(
    json.dumps({"min_pixels": 784, "max_pixels": 784 * 8})
)
(folder / "inference.yml").write_text("Global:\n  model_name: PaddleOCR-VL-0.9B\n")

reader = paddlex.create_model("PaddleOCR-VL-0.9B", model_dir=str(folder), device="cpu")
(answer,) = reader.predict({"image": px.page(), "query": "OCR:"}, max_new_tokens=8)
ids, scores = reader.infer.generate(
    reader.processor.preprocess([{"image": px.page(), "query": "OCR:"}]), max_new_tokens=8
)
kit.emit(state=state, text=answer["result"], ids=ids, scores=kit.sample(scores))
