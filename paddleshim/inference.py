"""`paddle.inference`. Packages import it beside their models; exported models do not run yet."""

from paddleshim._unsupported import Unsupported

_ADVICE = "build the model in Python, and load its .pdparams with paddle.load"

Config = Unsupported("paddle.inference.Config", _ADVICE)
create_predictor = Unsupported("paddle.inference.create_predictor", _ADVICE)
