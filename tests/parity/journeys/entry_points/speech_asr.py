"""PaddleSpeech's Conformer recogniser, small: training and three decoders. Recorded on Paddle
2.6.2, as 3.3.1 cannot build it.
"""

import _kit as kit
import paddle
from _parts import absent, attempt

absent(
    *[
        "ToJyutping",
        "braceexpand",
        "configargparse",
        "editdistance",
        "ffmpeg",
        "ffmpy",
        "flatten_dict",
        "g2pM",
        "g2p_en",
        "hyperpyyaml",
        "inflect",
        "jsonlines",
        "kaldiio",
        "kenlm",
        "librosa",
        "nara_wpe",
        "numba",
        "onnxruntime",
        "opencc",
        "paddlenlp",
        "paddleslim",
        "paddlespeech_ctcdecoders",
        "pathos",
        "ppdiffusers",
        "pypinyin",
        "pypinyin_dict",
        "python_speech_features",
        "pyworld",
        "resampy",
        "sacrebleu",
        "soundfile",
        "textgrid",
        "timer",
        "visualdl",
        "yacs",
        "zhon",
        "praatio",
        "paddlespeech.t2s.exps",
        "paddlespeech.t2s.frontend",
    ]
)
T = paddle.to_tensor
speech, lengths = T(kit.normal("speech", 2, 31, 20)), T([31, 27])


def ready(model):
    kit.fill(model)
    kit.no_dropout(model)
    model.eval()
    return model


def conformer():
    from paddlespeech.s2t.models.u2 import U2Model

    size = {"attention_heads": 2, "linear_units": 16, "num_blocks": 1}
    return ready(
        U2Model(
            {
                "input_dim": 20,
                "output_dim": 12,
                "encoder": "conformer",
                "decoder_conf": dict(size),
                "model_conf": {"ctc_weight": 0.3, "lsm_weight": 0.1},
                "encoder_conf": dict(
                    size,
                    output_size=16,
                    cnn_module_kernel=3,
                    pos_enc_layer_type="rel_pos",
                    selfattention_layer_type="rel_selfattn",
                ),
            }
        )
    )


def recognise():
    model = conformer()
    return kit.train(
        model,
        lambda: model(speech, lengths, T([[3, 4, 5], [6, 7, -1]]), T([3, 2]))[0],
        paddle.optimizer.SGD(0.01, parameters=model.parameters()),
    )


def decode(method, **options):
    words = type("Words", (), {"defeaturize": staticmethod(str)})
    with paddle.no_grad():
        return [
            [int(i) for i in row]
            for row in conformer().decode(
                speech[:1], lengths[:1], words, method, 3, 0.5, **options
            )[1]
        ]


attempt(
    recognise=recognise,
    **{
        m: lambda m=m: decode(m)
        for m in ("ctc_greedy_search", "ctc_prefix_beam_search", "attention_rescoring")
    },
)
