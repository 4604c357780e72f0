"""`paddle._legacy_C_ops`. Packages import it; none of its operators is implemented."""

from paddleshim._core.namespace import reexport

reexport(globals())
