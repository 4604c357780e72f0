"""`paddle.framework`."""
