"""What describes a job: its strategy, roles and groups."""

from paddleshim._core.namespace import reexport

reexport(globals())
