"""`paddle.pir`: PIR's names for the parts of a program."""

from paddleshim._core.namespace import reexport
from paddleshim._ir.block import Block
from paddleshim._ir.clone import IrMapping
from paddleshim._ir.program import Program
from paddleshim._ir.variable import Variable as Value
from paddleshim._ops.views import Operation, OpOperand
from paddleshim.pir import core
from paddleshim.pir.core import clone_program

#: Its name in Paddle 2.6.
OpResult = Value

reexport(globals())
