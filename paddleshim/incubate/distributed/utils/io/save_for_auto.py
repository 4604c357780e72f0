"""Saving for `auto.Engine`, which is refused."""

from paddleshim._unsupported import Unsupported

__all__ = ["save_for_auto_inference"]

save_for_auto_inference = Unsupported("save_for_auto_inference", "use distributed.save_state_dict")
