"""PARL's DDPG: actor and critic updates, with target networks kept by deepcopy and soft weight
syncing.
"""

import os
import sys

import _kit as kit

os.environ["PARL_BACKEND"] = "paddle"  # its own detection needs paddle.fluid, which Paddle 3 lacks
os.environ["PROTOCOL_BUFFERS_PYTHON_IMPLEMENTATION"] = "python"  # it ships stubs from an old protoc
sys.modules["pyarrow"] = None  # optional for PARL, which cannot import beside a current one
import paddle  # noqa: E402
import parl  # noqa: E402
from paddle import nn  # noqa: E402


class ActorCritic(parl.Model):
    def __init__(self):
        super().__init__()
        self.actor = nn.Sequential(nn.Linear(5, 16), nn.ReLU(), nn.Linear(16, 2), nn.Tanh())
        self.critic = nn.Sequential(nn.Linear(7, 16), nn.ReLU(), nn.Linear(16, 1))

    def policy(self, obs):
        return self.actor(obs)

    def value(self, obs, action):
        return self.critic(paddle.concat([obs, action], 1))

    def get_actor_params(self):
        return self.actor.parameters()

    def get_critic_params(self):
        return self.critic.parameters()


model = ActorCritic()
state = kit.fill(model)
algorithm = parl.algorithms.DDPG(model, gamma=0.9, tau=0.2, actor_lr=5e-3, critic_lr=5e-3)
obs, action, reward, following = (
    paddle.to_tensor(kit.normal(name, 16, width))
    for name, width in [("obs", 5), ("action", 2), ("reward", 1), ("following", 5)]
)
done = paddle.to_tensor(kit.integers("done", 0, 2, 16, 1), "float32")
before = kit.snapshot(model)
losses = [
    [float(v) for v in algorithm.learn(obs, action, reward, following, done)] for _ in range(3)
]
kit.emit(
    state=state,
    loss=losses,
    moved=kit.moved(model, before),
    target=kit.moved(algorithm.target_model, before),
    actions=kit.sample(algorithm.predict(obs)),
)
