"""`paddle.base.proto`."""

from paddleshim.base.op import framework_pb2

__all__ = ["framework_pb2"]
