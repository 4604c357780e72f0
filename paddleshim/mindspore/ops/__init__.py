"""Operators and transforms."""

from paddleshim.mindspore.ops import composite, functional, operations
from paddleshim.mindspore.ops.composite import GradOperation
from paddleshim.mindspore.ops.functional import vmap
from paddleshim.mindspore.ops.operations import *
