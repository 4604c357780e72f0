"""Paddle's operators as functions on torch tensors, one family a file."""
