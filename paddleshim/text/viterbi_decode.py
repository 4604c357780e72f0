"""`paddle.text.viterbi_decode`: the best sequence of tags."""

from __future__ import annotations

from paddleshim._core.aliases import TensorLike
from paddleshim._core.namespace import export
from paddleshim._core.public import public
from paddleshim._kernels import viterbi
from paddleshim.nn import Layer

viterbi_decode = public(viterbi.viterbi_decode)


class ViterbiDecoder(Layer):
    """`viterbi_decode` with fixed transition scores."""

    def __init__(
        self, transitions: TensorLike, include_bos_eos_tag: bool = True, name: str | None = None
    ) -> None:
        super().__init__()
        self.transitions, self.include_bos_eos_tag = transitions, include_bos_eos_tag
        self.name = name

    def forward(self, potentials: TensorLike, lengths: TensorLike) -> TensorLike:
        options = self.include_bos_eos_tag, self.name
        return viterbi_decode(potentials, self.transitions, lengths, *options)


export(globals())
