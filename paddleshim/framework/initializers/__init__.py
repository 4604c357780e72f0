"""The classes of `paddle.nn.initializer`. They stand below `nn`, since parameters need them."""
