"""`paddle.vision.datasets`: images in folders, and well-known collections."""

from paddleshim._core.namespace import reexport
from paddleshim.vision.datasets.cifar import *
from paddleshim.vision.datasets.flowers import *
from paddleshim.vision.datasets.folder import DatasetFolder, ImageFolder
from paddleshim.vision.datasets.mnist import *
from paddleshim.vision.datasets.voc2012 import *

reexport(globals())
