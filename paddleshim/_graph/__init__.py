"""Recorded programs: the IR, shape inference, gradients, and the code that runs them."""
