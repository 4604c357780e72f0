"""`paddle.audio`: sound files, spectral features and data sets."""

from paddleshim._core.namespace import reexport
from paddleshim.audio import backends, datasets, features, functional
from paddleshim.audio.backends.backend import info, load, save

reexport(globals())
