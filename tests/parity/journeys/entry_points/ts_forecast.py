"""PaddleTS, which PaddleX's time-series modules train with: fit, predict, save and load."""

import collections
import collections.abc

import _kit as kit
import numpy as np
import paddle
import pandas as pd
from _parts import absent, attempt

collections.Iterable = collections.abc.Iterable  # removed in Python 3.10
np.reshape = lambda a, shape=None, newshape=None, **rest: np.asarray(a).reshape(  # as in NumPy 1
    newshape if shape is None else shape
)
absent("IPython", "pywt", "chinese_calendar", "pyod", "seaborn", "shap", "statsmodels")
from paddlets import TSDataset  # noqa: E402
from paddlets.models import forecasting, load  # noqa: E402

values = np.float32(np.sin(np.arange(48) / 3) + 0.1 * kit.normal("y", 48))
series = TSDataset.load_from_dataframe(pd.DataFrame({"y": values}), target_cols="y")


def forecast(name, **options):
    """Each batch is the whole set, so shuffling changes nothing."""
    kind = getattr(forecasting, name)
    model = kind(in_chunk_len=12, out_chunk_len=4, max_epochs=2, batch_size=64, **options)
    build = kind._init_network

    def filled(self):
        kit.fill(network := build(self))
        kit.no_dropout(network)
        return network

    kind._init_network = filled
    with paddle.utils.unique_name.guard():
        model.fit(series)
    model.save(f"./{name}")
    return [kit.sample(each.predict(series).to_numpy()) for each in (model, load(f"./{name}"))]


attempt(
    mlp=lambda: forecast("MLPRegressor", hidden_config=[8], use_bn=True),
    lstm=lambda: forecast("RNNBlockRegressor", rnn_type_or_module="LSTM", hidden_size=8),
    nbeats=lambda: forecast("NBEATSModel", generic_architecture=False, layer_widths=8),
    nhits=lambda: forecast("NHiTSModel", layer_widths=8, dropout=0.0),
    tcn=lambda: forecast("TCNRegressor", hidden_config=[4, 1], dropout_rate=0.0),
    transformer=lambda: forecast("TransformerModel", dim_feedforward=8, dropout_rate=0.0),
)
