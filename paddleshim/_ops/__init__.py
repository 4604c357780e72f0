"""Paddle's operators, as its programs and model files spell them.

`families` gives each operator a schema and, where it is not simply a kernel, says how the two
correspond. `lowering` turns a node into calls of operators, for the views and for saving.
`builders` turns a call into nodes, for `append_op`, `_set_attr` and loading.
"""

from paddleshim._ops import families, methods
