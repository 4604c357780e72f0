"""`paddle.vision`: image transforms and classifiers."""

from paddleshim._core.namespace import reexport
from paddleshim.vision.image import get_image_backend, image_load, set_image_backend
from paddleshim.vision.models import *
from paddleshim.vision.transforms import *

reexport(globals())
