"""The predictor under the names that it had in Paddle 1, which `base.core` still offers."""

from __future__ import annotations

from paddleshim._core.namespace import export
from paddleshim.inference.config import Config, PrecisionType
from paddleshim.inference.predictor import Predictor


class AnalysisConfig(Config):
    """A `Config`."""

    Precision = PrecisionType


class AnalysisPredictor(Predictor):
    """A `Predictor`, whose handles are called zero-copy tensors."""

    get_input_tensor = Predictor.get_input_handle
    get_output_tensor = Predictor.get_output_handle

    def __init__(self, config: Config) -> None:
        super().__init__(config)
        self._saved_shapes = {name: handle.shape() for name, handle in self._inputs.items()}

    def get_input_tensor_shape(self) -> dict[str, list[int]]:
        """The shape that each input was saved with."""
        return dict(self._saved_shapes)

    def zero_copy_run(self) -> bool:
        """Run on what the input handles hold."""
        self.run()
        return True


def create_paddle_predictor(config: Config) -> AnalysisPredictor:
    """A predictor for the model that `config` names."""
    return AnalysisPredictor(config)


export(globals())
