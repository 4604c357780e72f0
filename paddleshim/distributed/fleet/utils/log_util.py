"""The logger that packages borrow from fleet."""

import logging

logger = logging.getLogger("paddle.distributed.fleet")
