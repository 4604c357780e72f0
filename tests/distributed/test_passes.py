"""`paddle.distributed.passes`."""

import pytest
from paddleshim.distributed.passes.pass_base import PassBase, PassType, register_pass

from paddleshim.distributed.passes import PassManager, new_pass


@pytest.fixture(autouse=True)
def own_passes(monkeypatch):
    monkeypatch.setattr(PassBase, "_REGISTERED_PASSES", {})

    class Signing(PassBase):
        def _apply_single_impl(self, main_program, startup_program, context):
            main_program.append(self.get_attr("mark", self.name))

    @register_pass("fusion")
    class Fusion(Signing):
        def _type(self):
            return PassType.FUSION_OPT

    @register_pass("early")
    class Early(Signing):
        def _check_conflict(self, other_pass):
            return other_pass.name != "late"

    register_pass("late")(type("Late", (Signing,), {}))


@pytest.mark.parametrize(
    ("solve", "expected"), [(True, ["early", "LATE", "fusion"]), (False, ["LATE", "fusion"])]
)
def test_conflicts_are_reordered_or_skipped(solve, expected):
    passes = [new_pass("late", {"mark": "LATE"}), *map(new_pass, ["fusion", "early", "late"])]
    context = PassManager(passes, auto_solve_conflict=solve).apply([main := []], [None])
    assert main == expected
    assert [each.name for each in context.passes] == [name.lower() for name in expected]


def test_paddles_passes_are_hints_or_refused():
    names = ["fuse_bn_act", "fuse_adamw"]
    assert PassManager([new_pass(name) for name in names]).names == names
    with pytest.raises(NotImplementedError, match="auto_parallel_amp"):
        new_pass("auto_parallel_amp")
    with pytest.raises(AssertionError, match="misspelt"):
        new_pass("misspelt")
