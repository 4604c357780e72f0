"""A strategy applied to a recorded program."""

from __future__ import annotations

from typing import Any

from paddleshim._core import errors, unique_name
from paddleshim._core.aliases import TensorLike
from paddleshim._core.parameter import persistent
from paddleshim._core.tensor import Tensor
from paddleshim._ir.node import Role
from paddleshim._ir.program import Program, default_startup_program
from paddleshim._ir.recorder import recording
from paddleshim._ir.updating import recording_update
from paddleshim._job.group import Group, _or_world, get_world_size
from paddleshim._kernels.creation import full
from paddleshim._kernels.group_gradients import all_reduce_each, share_overflow_
from paddleshim._ops.views import updates_after
from paddleshim.distributed._clipping import clip_across
from paddleshim.distributed.auto_parallel.training import shard_optimizer
from paddleshim.distributed.collective import broadcast
from paddleshim.distributed.fleet.base.distributed_strategy import DistributedStrategy
from paddleshim.distributed.fleet.meta_optimizers.section import Section
from paddleshim.static import amp
from paddleshim.static.nn import cond

_Pairs = list[tuple[Any, Any]]


def _with_amp(optimizer: Any, configs: dict[str, Any]) -> Any:
    configs = dict(configs)
    lists = (
        configs.pop(f"custom_{name}") for name in ("white_list", "black_list", "black_varnames")
    )
    bfloat = configs.pop("use_pure_bf16")
    del configs["use_optimizer_fp16"]  # a hint: the update is in float32
    configs["use_pure_fp16"] |= bfloat
    chosen = amp.CustomOpLists(*lists, "bfloat16" if bfloat else "float16")  # type: ignore[call-arg]
    return amp.decorate(optimizer, chosen, **configs, use_bf16=bfloat)


def _zeros(name: str, shape: Any, dtype: Any) -> Any:
    return persistent(name, shape, dtype, lambda x: x._overwrite(full(list(shape), 0, dtype)))


class FleetOptimizer:
    """An optimiser whose update takes the mean of every replica's gradients."""

    def __init__(self, inner: Any, strategy: DistributedStrategy) -> None:
        self._inner = _with_amp(inner, strategy.amp_configs) if strategy.amp else inner
        self._plain, self._strategy = getattr(inner, "_optimizer", inner), strategy
        self._section: Section | None = None
        scaling = strategy.gradient_scale_configs["scale_strategy"]
        errors.check_choice("scale_strategy", scaling, ("avg", "sum"))
        self._averages = scaling == "avg"
        self._steps = strategy.gradient_merge_configs["k_steps"] if strategy.gradient_merge else 1
        if self._steps < 1:
            raise AssertionError(f"k_steps must be positive, but it is {self._steps}")

    def __getattr__(self, name: str) -> Any:
        return getattr(object.__getattribute__(self, "_inner"), name)

    def _checkpoints(self, program: Program) -> frozenset[str]:
        if not self._strategy.recompute:
            return frozenset()
        given = self._strategy.recompute_configs["checkpoints"]
        if not given:
            raise ValueError("strategy.recompute needs recompute_configs['checkpoints']")
        block = program.global_block()
        return frozenset(block.var(getattr(item, "name", item)).name for item in given)

    def backward(self, loss: Any, startup_program: Any = None, *args: Any, **kwargs: Any) -> _Pairs:
        """Record the gradients. In a pipeline they are those of this process's section."""
        program, startup = loss.block.program, startup_program or default_startup_program()
        checkpoints, strategy = self._checkpoints(program), self._strategy
        pairs = self._inner.backward(loss, startup, *args, **kwargs)
        self._replicas = _or_world(None)
        program.strategy = program.strategy._replace(checkpoints=checkpoints)
        if program.strategy.layouts:
            if strategy.pipeline:
                raise NotImplementedError("a program cannot have both shard_tensor and a pipeline")
            self._replicas = Group([self._replicas.rank])  # its annotations say what to average
            shard_optimizer(self._plain)
            return pairs
        if get_world_size() > 1:
            with recording(startup.global_block()):
                eager = [param for param, _ in pairs if isinstance(param, Tensor)]
                for parameter in (*startup.all_parameters(), *eager):
                    broadcast(startup.resolve(parameter), 0)
        if strategy.pipeline:
            self._section = Section(program, pairs, strategy.pipeline_configs)
            vars(startup)["_pipeline_opt"] = {"startup_program": startup}
            self._replicas = self._section.replicas
            return self._section.pairs
        if self._steps == 1:
            with recording(program.current_block()), program.in_role(Role.BACKWARD):
                self._combine(pairs)
        return pairs

    def _combine(self, pairs: _Pairs) -> None:
        """Record the exchanges that turn this process's gradients into the job's."""
        bucket, count = self._strategy.fuse_grad_size_in_MB * 2**20, self._replicas.nranks
        grads, section = [grad for _, grad in pairs], self._section
        if count > 1 and grads:
            all_reduce_each(grads, self._replicas, count if self._averages else 1, bucket)
        if section is None or section.stages.count == 1:
            return
        for param, grad in pairs:
            if param.name in section.tied:
                all_reduce_each([grad], section.tied[param.name], 1, bucket)
        if isinstance(self._inner, amp.OptimizerWithMixedPrecision):
            share_overflow_(grads[0], grads[1:], section.stages.down)

    def _update(self, pairs: _Pairs) -> None:
        if self._section is not None or self._steps > 1:
            self._combine(pairs)
        self._inner.apply_gradients(pairs)

    def _merge(self, pairs: _Pairs) -> None:
        """Add the gradients up, and update at every `k_steps`-th run."""
        divisor = self._steps if self._strategy.gradient_merge_configs["avg"] else 1
        totals = [_zeros(f"{p.name}@GRAD@GradientMerge", p.shape, g.dtype) for p, g in pairs]
        for total, (_, grad) in zip(totals, pairs, strict=True):
            total._overwrite(total + grad)
        step = _zeros(unique_name.generate("gradient_merge_step"), [1], "int32")
        step._overwrite((step + 1) % self._steps)

        def update() -> None:
            self._update([(p, x / divisor) for (p, _), x in zip(pairs, totals, strict=True)])
            for total in totals:
                total._overwrite(full(list(total.shape), 0, total.dtype))

        cond(step == 0, update)

    def apply_optimize(self, loss: Any, startup_program: Any, params_grads: _Pairs) -> list[Any]:
        """Record the update, and return its operators."""
        if not params_grads:
            return []
        program, section = params_grads[0][1].block.program, self._section
        if section is not None and section.stages.count > 1:
            clip_across(self._plain, section.stages.down, section.share)
        start = program.global_block().latest
        with recording_update(program, startup_program):
            (self._merge if self._steps > 1 else self._update)(params_grads)
        return updates_after(program.global_block(), start)

    def apply_gradients(self, params_grads: _Pairs) -> list[Any]:
        """`apply_optimize`, with the default startup program."""
        return self.apply_optimize(None, None, params_grads)

    def minimize(
        self,
        loss: TensorLike,
        startup_program: Program | None = None,
        parameter_list: Any = None,
        no_grad_set: Any = None,
    ) -> tuple[list[Any], _Pairs]:
        """`backward`, then `apply_optimize`."""
        pairs = self.backward(loss, startup_program, parameter_list, no_grad_set)
        return self.apply_optimize(loss, startup_program, pairs), pairs
