"""PaddleOCR 3 on small networks: the OCR pipeline, and the stages for tables and formulas."""

import json
from pathlib import Path

import _kit  # noqa: F401  (it keeps the packages offline)
import _paddlex as px
import paddleocr
import yaml
from _parts import attempt
from tokenizers import Tokenizer, models

CELLS = "RT-DETR-L_wired_table_cell_det", "RT-DETR-L_wireless_table_cell_det"
px.NETS["PP-LCNet_x1_0_table_cls"] = px.NETS["PP-LCNet_x1_0_textline_ori"]
px.NETS.update(dict.fromkeys(CELLS, px.NETS["PP-DocLayout_plus-L"]))
TAGS = ["<tr>", "</tr>", "<td>", "</td>", "<tbody>", "</tbody>"] * 8
WORDS = Tokenizer(models.WordLevel({f"x{n}": n for n in range(40)}, "x3"))


def table_settings(size):
    steps = [
        {"DecodeImage": None},
        {"TableLabelEncode": {"merge_no_span_structure": True}},
        {"ResizeTableImage": {"max_len": size}},
        {"NormalizeImage": None},
        {"PaddingTableImage": {"size": [size, size]}},
        {"ToCHWImage": None},
    ]
    tags = [f'<td colspan="{n}">' if n > 5 else tag for n, tag in enumerate(TAGS)]
    return {"PreProcess": {"transform_ops": steps}, "PostProcess": {"character_dict": tags}}


def change(name, settings):
    """Put into a model's `inference.yml` what its stage needs."""
    if name.startswith("SLA"):
        settings.update(table_settings(px.NETS[name][3][1]))
    elif "Formula" in name:
        steps = [{"UniMERNetImgDecode": {"input_size": [128, 128]}}]
        steps += [{"UniMERNetTestTransform": None}, {"LatexImageFormat": None}]
        words = {"fast_tokenizer_file": json.loads(WORDS.to_str())}
        settings["PreProcess"] = {"transform_ops": steps}
        settings["PostProcess"] = {"name": "UniMERNetDecode", "character_dict": words}
    elif "table_cls" in name:
        settings["PostProcess"]["Topk"]["label_list"] = ["wired_table", "wireless_table"]


def stages(**names):
    options = {"device": "cpu", "engine": "paddle_dynamic"}
    for stage, name in names.items():
        if not (file := Path(name, "inference.yml")).exists():
            px.write_weights(px.network(name)[0], name, px.NETS[name][2])
            px.write_yml(name, name)
            change(name, settings := yaml.safe_load(file.read_text()))
            file.write_text(yaml.safe_dump(settings))
        stem = f"{stage}_model" if stage != "model" else stage
        options |= {f"{stem}_name": name, f"{stem}_dir": name}
    return options


TEXT = {"text_detection": "PP-OCRv6_medium_det", "text_recognition": "PP-OCRv6_medium_rec"}
ANY_BOX = {"text_det_thresh": 0.001, "text_det_box_thresh": 0.001}
PLAIN = {"use_doc_orientation_classify": False, "use_doc_unwarping": False}


def ocr():
    options = stages(**TEXT, textline_orientation="PP-LCNet_x1_0_textline_ori")
    reader = paddleocr.PaddleOCR(**options, **PLAIN, **ANY_BOX)
    (page,) = reader.predict(px.page())
    return [page["rec_texts"], page["rec_boxes"].tolist(), list(map(float, page["rec_scores"]))]


def table():
    (found,) = paddleocr.TableStructureRecognition(**stages(model="SLANet_plus")).predict(px.page())
    return [found["structure"], float(found["structure_score"])]


def formula():
    reader = paddleocr.FormulaRecognition(**stages(model="PP-FormulaNet_plus-L"))
    return reader.predict(px.page())[0]["rec_formula"]


def table_pipeline():
    options = stages(
        **TEXT,
        table_classification="PP-LCNet_x1_0_table_cls",
        wired_table_structure_recognition="SLANeXt_wired",
        wireless_table_structure_recognition="SLANet_plus",
        wired_table_cells_detection=CELLS[0],
        wireless_table_cells_detection=CELLS[1],
    )
    reader = paddleocr.TableRecognitionPipelineV2(**options, **PLAIN, use_layout_detection=False)
    (page,) = reader.predict(px.page(), use_table_orientation_classify=False, **ANY_BOX)
    return [[each["pred_html"], len(each["cell_box_list"])] for each in page["table_res_list"]]


attempt(ocr=ocr, table=table, formula=formula, table_pipeline=table_pipeline)
