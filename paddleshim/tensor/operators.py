"""operators"""

from paddleshim._core.namespace import export

export(globals())
