"""Every transform class, at the path that Paddle defines them under."""

from paddleshim._core.namespace import reexport
from paddleshim.vision.transforms.augmentation import *  # noqa: F403
from paddleshim.vision.transforms.augmentation import _check_input  # noqa: F401
from paddleshim.vision.transforms.basic import *  # noqa: F403

reexport(globals())
