"""`paddleshim.testing`: the base classes that Paddle's test suites are written on."""

from paddleshim._core.namespace import reexport
from paddleshim.testing.dygraph_to_static_utils import Dy2StTestBase
from paddleshim.testing.helpers import *
from paddleshim.testing.op_test import OpTest

reexport(globals())
