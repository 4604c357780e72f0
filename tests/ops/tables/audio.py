from ops.table import call, expr, f32, f64, positive, tensor

HERTZ = f32(6, low=0, high=3000)
SMALL = "n_fft=16, hop_length=6"
MELS = f"sr=8001, {SMALL}, n_mels=4"


def functional(name, *args, **kwargs):
    return call(f"audio.functional.{name}", *args, **kwargs)


def feature(layer, x):
    row = expr(f"paddle.audio.features.{layer}(x)", x=x).within(2e-4)
    return row.without("second", because="its filters are float32") if "sr=" in layer else row


def viterbi(*args):
    return call("text.viterbi_decode", *args).without("gradient", because="it has no gradient")


ROWS = [
    *(functional("hz_to_mel", HERTZ, htk) for htk in (False, True)),
    *(functional("mel_to_hz", f32(6, low=0, high=40), htk).within(1e-4) for htk in (False, True)),
    functional("mel_frequencies", 5, 20.0, 4000.0),
    functional("mel_frequencies", 4, htk=True, dtype="float64").within(1e-6),
    functional("fft_frequencies", 8000, 9),
    *(functional("compute_fbank_matrix", 8000, 16, 3, norm=norm) for norm in ("slaney", 1, None)),
    functional("compute_fbank_matrix", 8000, 15, 3, 100.0, 3000.0, True, 2.0),
    functional("power_to_db", positive(2, 4), 2.0, 0.5, None),
    functional("power_to_db", positive(2, 4), top_db=3.0),
    *(functional("create_dct", 3, 5, norm) for norm in ("ortho", None)),
    *(
        functional("get_window", window, length, periodic).within(1e-6)
        for window, length, periodic in [
            ("hann", 6, True),
            ("hamming", 1, True),
            ("triang", 5, False),
            ("bohman", 6, True),
            ("taylor", 7, False),
            (("tukey", 0.3), 9, True),
            (("kaiser", 5.0), 6, False),
            (("exponential", None, 2.0), 6, True),
            (("general_gaussian", 1.5, 2), 5, True),
        ]
    ),
    feature(f"Spectrogram({SMALL})", f32(2, 20)),
    feature("Spectrogram(8, None, 6, ('gaussian', 2), 1.5, False, dtype='float64')", f64(2, 12)),
    feature(f"MelSpectrogram({MELS}, pad_mode='constant')", f32(2, 20)),
    feature(f"LogMelSpectrogram({MELS}, htk=True, ref_value=2.0, top_db=10.0)", f32(2, 20)),
    feature(f"MFCC(n_mfcc=3, {MELS})", f32(2, 20)),
    *(viterbi(f32(4, 6, 4), f32(4, 4), tensor([5, 1, 3, 2]), ends) for ends in (True, False)),
    viterbi(f64(2, 1, 3), f64(3, 3), tensor([1, 1])),
]
