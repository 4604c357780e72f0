"""Training on a fake accelerator, which refuses mixed devices and has no values to read."""

import pytest
import torch
from optimizer import scenarios
from torch._subclasses.fake_tensor import FakeTensorMode

import paddleshim as paddle
from paddleshim import nn
from paddleshim._core.mode import mode

DEVICE = torch.device("privateuseone", 0)
