"""`paddle.pir`: PIR's names for the parts of a program."""

from paddleshim._core.namespace import reexport
from paddleshim._graph.block import Block
from paddleshim._graph.clone import IrMapping
from paddleshim._graph.program import Program
from paddleshim._graph.variable import Variable as Value
from paddleshim._graph.views import Operation, OpOperand
from paddleshim.pir import core
from paddleshim.pir.core import clone_program

reexport(globals())
