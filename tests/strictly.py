"""NumPy's comparison with `strict=True`, which the oldest NumPy that is supported lacks."""

import numpy as np


def assert_allclose(got, wanted, *tolerances, **options):
    """The shapes and dtypes are the same, and the values close."""
    got, wanted = np.asarray(got), np.asarray(wanted)
    assert (got.shape, got.dtype) == (wanted.shape, wanted.dtype), options.get("err_msg")
    np.testing.assert_allclose(got, wanted, *tolerances, **options)
