"""`paddle.vision.models`: image classifiers that load Paddle's checkpoints."""

from paddleshim._core.namespace import reexport
from paddleshim.vision.models.lenet import *
from paddleshim.vision.models.mobilenetv1 import *
from paddleshim.vision.models.mobilenetv2 import *
from paddleshim.vision.models.resnet import *
from paddleshim.vision.models.vgg import *

reexport(globals())
