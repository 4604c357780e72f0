"""`paddle.text`: decoding tags, and well-known corpora."""

from paddleshim._core.namespace import reexport
from paddleshim.text.datasets import *
from paddleshim.text.viterbi_decode import ViterbiDecoder, viterbi_decode

reexport(globals())
