"""Paddle's operators, as its programs and model files spell them.

`table` gives each a schema. `lowerings` turns a node into calls of operators, for the views and
for saving. `builders` turns a call into nodes, for `append_op`, `_set_attr` and loading.
"""
