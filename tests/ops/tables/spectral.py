import numpy as np
from ops.table import c64, c128, call, f32, f64, i64, positive

TO_COMPLEX = ["fft", "ifft", "rfft", "ihfft"]
FROM_COMPLEX = ["fft", "ifft", "irfft", "hfft"]
NO_POINTS = "Paddle has no gradient for a tensor without elements"


def round_trip_frames(x):
    frames = np.fft.irfft(x, 3, axis=0)
    return frames.T.reshape(-1)


ROWS = [
    *(call(f"fft.{name}", f32(2, 5)) for name in TO_COMPLEX),
    *(call(f"fft.{name}", c64(3, 2), 5, 0, "ortho") for name in FROM_COMPLEX),
    *(call(f"fft.{name}2", f64(3, 4), (4, 3), norm="forward") for name in TO_COMPLEX),
    *(call(f"fft.{name}n", c128(3, 2, 2), axes=(2, 0)) for name in FROM_COMPLEX),
    call("fft.rfftn", f32(2, 3, 2), [2, 3]),
    call("fft.irfft", f32(4)),
    call("fft.fft", i64(4)),
    call("fft.rfft", f32(0, 4)).without("gradient", because=NO_POINTS),
    call("fft.irfft", c64(0, 4)).without("gradient", because=NO_POINTS),
    call("fft.fftfreq", 5, 0.5),
    call("fft.rfftfreq", 6, dtype="float64"),
    call("fft.fftshift", f32(3, 4)),
    call("fft.ifftshift", f32(3, 5), -1).expecting(
        lambda x: np.fft.ifftshift(x, -1), because="Paddle fails"
    ),
    call("signal.frame", f32(2, 7), 3, 2),
    call("signal.frame", f32(7, 2), 3, 2, 0),
    call("signal.frame", f32(5), 2, 1, 0),
    call("signal.overlap_add", f32(2, 3, 4), 2),
    call("signal.overlap_add", f32(4, 3, 2), 2, 0),
    call("signal.overlap_add", i64(3, 3), 1),
    call("signal.stft", f32(9), 4),
    call("signal.stft", f64(2, 9), 5, 2, center=False, normalized=True, onesided=False),
    call("signal.stft", f32(2, 8), 6, 3, 3, positive(3), pad_mode="constant"),
    call("signal.stft", c64(8), 4, 2),
    call("signal.istft", c64(3, 4), 4, 2),
    call("signal.istft", c64(2, 4, 3), 6, 2, 4, positive(4).constant(), normalized=True, length=3),
    call("signal.istft", c128(4, 3), 4, 2, center=False, onesided=False, return_complex=True),
    call("signal.istft", c128(2, 2), 3, 3, center=False).expecting(
        round_trip_frames, because="Paddle fails when n_fft is odd"
    ),
    call("special.softmax", f32(2, 3)),
]
