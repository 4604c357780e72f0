"""PaddleScience's Solver on steady Navier-Stokes: symbolic equations, a loader, checkpoints."""

import _kit as kit
import numpy as np
import ppsci

model = ppsci.arch.MLP(("x", "y"), ("u", "v", "p"), num_layers=2, hidden_size=24, activation="tanh")
state = kit.fill(model, gain=1.5)
flow = ppsci.equation.NavierStokes(nu=0.05, rho=1.0, dim=2, time=False)
losses = []


class RecordedLoss(ppsci.loss.MSELoss):
    def forward(self, *args, **kwargs):
        terms = super().forward(*args, **kwargs)
        losses.append({k: float(v) for k, v in terms.items()})
        return terms


def constraint(name, inputs, targets, expressions):
    labels = {k: np.full_like(inputs["x"], v) for k, v in targets.items()}
    loader = {
        "dataset": {"name": "NamedArrayDataset", "input": inputs, "label": labels},
        "batch_size": 16,
        "num_workers": 0,
        "sampler": {"name": "BatchSampler", "shuffle": False, "drop_last": False},
    }
    return ppsci.constraint.SupervisedConstraint(loader, RecordedLoss("mean"), expressions, name)


inside = {k: kit.rng(k).uniform(0, 1, (48, 1)).astype("float32") for k in "xy"}
lid = {"x": inside["x"], "y": np.ones_like(inside["x"])}
constraints = {
    "flow": constraint("flow", inside, dict.fromkeys(flow.equations, 0.0), flow.equations),
    "lid": constraint(
        "lid", lid, {"u": 1.0, "v": 0.0}, {"u": lambda out: out["u"], "v": lambda out: out["v"]}
    ),
}
solver = ppsci.solver.Solver(
    model,
    constraints,
    "out",
    ppsci.optimizer.Adam(2e-3)(model),
    epochs=1,
    iters_per_epoch=3,
    log_freq=1,
    device="cpu",
    equation={"flow": flow},
)
first = solver.predict(inside, flow.equations, batch_size=48, no_grad=False, return_numpy=True)
before = kit.snapshot(model)
solver.train()
last = solver.predict(inside, batch_size=20, return_numpy=True)
kit.emit(
    state=state,
    residuals={k: kit.sample(first[k], 6) for k in flow.equations},
    loss=losses,
    moved=kit.moved(model, before),
    fields={k: kit.sample(last[k], 6) for k in "uvp"},
)
