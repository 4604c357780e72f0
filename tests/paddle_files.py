"""Where the files that real Paddle wrote are. `parity/fixtures/README.md` describes them."""

from pathlib import Path

_FIXTURES = Path(__file__).parent / "parity" / "fixtures"
PADDLE_2, PADDLE_3 = _FIXTURES / "paddle-2.6.2", _FIXTURES / "paddle-3.3.1"
#: The folder whose models have programs in each format.
FOLDERS = {"pdmodel": PADDLE_2, "json": PADDLE_3}
