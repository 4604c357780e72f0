"""`paddle.static`: recorded programs."""

import paddleshim.tensor
from paddleshim._core.namespace import reexport
from paddleshim._graph.program import (
    Program,
    default_main_program,
    default_startup_program,
    program_guard,
)
from paddleshim._graph.scope import Scope, global_scope, scope_guard
from paddleshim._graph.variable import Variable
from paddleshim.static.backward import *
from paddleshim.static.executor import *
from paddleshim.static.input import *

reexport(globals())
