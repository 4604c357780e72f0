"""`paddle.vision.models`: image classifiers that load Paddle's checkpoints."""

from paddleshim._core.namespace import reexport
from paddleshim.vision.models.alexnet import *
from paddleshim.vision.models.densenet import *
from paddleshim.vision.models.googlenet import *
from paddleshim.vision.models.inceptionv3 import *
from paddleshim.vision.models.lenet import *
from paddleshim.vision.models.mobilenetv1 import *
from paddleshim.vision.models.mobilenetv2 import *
from paddleshim.vision.models.mobilenetv3 import *
from paddleshim.vision.models.resnet import *
from paddleshim.vision.models.shufflenetv2 import *
from paddleshim.vision.models.squeezenet import *
from paddleshim.vision.models.vgg import *

reexport(globals())
