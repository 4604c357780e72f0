"""`paddle.decomposition`. Paddle's test support modules import it; using it is refused."""

from paddleshim._unsupported import Unsupported

decompose = Unsupported("decompose", "every operator has gradients of any order as it is")
