"""`paddle.incubate.autograd`: derivatives of any order, forward mode and primitives."""

from paddleshim._core.namespace import reexport
from paddleshim.incubate.autograd.functional import *
from paddleshim.incubate.autograd.primapi import *
from paddleshim.incubate.autograd.primx import prim2orig
from paddleshim.incubate.autograd.utils import disable_prim, enable_prim, prim_enabled

reexport(globals())
