"""Rewriting a block into Paddle's primitive operators, and back."""

from __future__ import annotations

from collections.abc import Sequence

from paddleshim._core.namespace import export
from paddleshim._ir.block import Block
from paddleshim._ir.program import default_main_program
from paddleshim._ir.recorder import in_dynamic_mode
from paddleshim._passes.primitives import from_primitives, to_primitives


def _chosen(block: Block | None) -> Block:
    if block is None and in_dynamic_mode():
        raise AssertionError("primitives are for static mode; call paddle.enable_static() first")
    return default_main_program().current_block() if block is None else block


def orig2prim(block: Block | None = None) -> None:
    """Rewrite a block, by default the current one, into primitives."""
    to_primitives(_chosen(block))


def prim2orig(block: Block | None = None, blacklist: Sequence[str] | None = None) -> None:
    """Turn each primitive not named in `blacklist` back into an ordinary operator."""
    from_primitives(_chosen(block), blacklist or ())


export(globals())
