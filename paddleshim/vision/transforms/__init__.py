"""`paddle.vision.transforms`: preparing and augmenting images."""

from paddleshim._core.namespace import reexport
from paddleshim.vision.transforms.functional import *
from paddleshim.vision.transforms.transforms import *

reexport(globals())
