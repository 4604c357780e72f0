"""`paddle.jit`."""

from paddleshim._core.namespace import reexport
from paddleshim.jit.api import enable_to_static, ignore_module, to_static
from paddleshim.jit.dy2static.logging_utils import set_code_level, set_verbosity
from paddleshim.jit.dy2static.program_translator import ProgramTranslator
from paddleshim.jit.marker import not_to_static
from paddleshim.jit.saving import *
from paddleshim.jit.translated_layer import *

reexport(globals())
