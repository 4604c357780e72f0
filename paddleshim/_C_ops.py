"""`paddle._C_ops`: every operator that has a record, with its arguments in Paddle's order."""

from paddleshim._ops import by_name as _by_name
from paddleshim._ops import schema as _schema

__getattr__ = _by_name.operator
__dir__ = _schema.SCHEMAS.keys
