"""`python -m paddle.distributed.launch`: starts a script once for each device of this machine."""
