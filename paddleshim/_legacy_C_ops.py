"""`paddle._legacy_C_ops`: operators by their old names, as `op(*tensors, "name", value, ...)`."""

from paddleshim._ops import by_name as _by_name
from paddleshim._ops import schema as _schema

__getattr__ = _by_name.legacy_operator
__dir__ = _schema.LEGACY_SCHEMAS.keys
