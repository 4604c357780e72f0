"""The `amp_configs` of `Model.prepare`."""

from __future__ import annotations

from typing import Any, NamedTuple

from paddleshim._core.errors import check_choice

_LISTS = ("custom_white_list", "custom_black_list", "custom_black_varnames")
_SCALING = (
    "init_loss_scaling",
    "incr_ratio",
    "decr_ratio",
    "incr_every_n_steps",
    "decr_every_n_nan_or_inf",
    "use_dynamic_loss_scaling",
)


class Precision(NamedTuple):
    """A level, with the keywords for the lists of operators and for scaling the loss."""

    level: str
    lists: dict[str, Any]
    scaling: dict[str, Any]
    use_fp16_guard: bool

    @classmethod
    def of(cls, configs: Any, eager: bool) -> Precision:
        """From None, a level or a dict."""
        given = configs if configs and not isinstance(configs, str) else {"level": configs or "O0"}
        level = given.get("level", "O1")
        check_choice("the level of amp_configs", level, ("O0", "O1", "O2"))
        known = {"level", *_LISTS, *_SCALING, "use_fp16_guard"}
        known -= {"use_fp16_guard", "custom_black_varnames"} if eager else set()
        if level != "O0" and (unknown := given.keys() - known):
            raise ValueError(f"amp_configs takes {sorted(known)}, but not {sorted(unknown)}")
        lists, scaling = ({k: given[k] for k in keys if k in given} for keys in (_LISTS, _SCALING))
        return cls(level, lists, scaling, bool(given.get("use_fp16_guard", True)))
