"""`paddle.vision`: image transforms, classifiers, data sets and detection operators."""

from paddleshim._core.namespace import reexport
from paddleshim._lazy import defer as _defer
from paddleshim.vision.image import get_image_backend, image_load, set_image_backend
from paddleshim.vision.models import *
from paddleshim.vision.transforms import *

reexport(globals())
_DATASETS = ("Cifar10", "Cifar100", "FashionMNIST", "Flowers", "MNIST", "VOC2012")
_defer(globals(), dict.fromkeys((*_DATASETS, "DatasetFolder", "ImageFolder"), "vision.datasets"))
