"""`paddle.geometric`: learning on graphs."""

from paddleshim._core.namespace import reexport
from paddleshim.geometric.math import *
from paddleshim.geometric.message_passing import *
from paddleshim.geometric.reindex import *
from paddleshim.geometric.sampling import *

reexport(globals())
