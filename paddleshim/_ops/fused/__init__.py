"""Paddle's fused operators, composed of ordinary kernels, so that they run on every device.

`paddle.incubate.nn.functional` exports these functions, and the operators' records call them.
"""
