"""Tensor, dtypes, places, errors, the current mode, and the `kernel` and `public` decorators."""
