"""What every journey has in common. Import it first: importing it closes the network.

A journey is an ordinary Paddle script. It takes weights and inputs from numpy,
so two implementations start from the same numbers, and ends with emit().
"""

import ipaddress
import json
import os
import socket
import sys
import zlib

os.environ.update(
    HF_HUB_OFFLINE="1",
    HF_DATASETS_OFFLINE="1",
    HF_HUB_DISABLE_TELEMETRY="1",
    DISABLE_TELEMETRY="1",
    DO_NOT_TRACK="1",
    NO_ALBUMENTATIONS_UPDATE="1",
    MPLBACKEND="Agg",
)

refused = []


def is_local(host):
    if isinstance(host, bytes):
        host = host.decode(errors="replace")
    if host in (None, "localhost"):
        return True
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return False


def _guard(event, args):
    """Audit hook: runs before Python's socket module connects, sends or resolves."""
    if not event.startswith("socket."):
        return
    if event in ("socket.connect", "socket.sendto", "socket.sendmsg"):
        if not isinstance(args[1], tuple):  # a Unix socket, or one already connected
            return
        host = args[1][0]
    elif event in ("socket.getaddrinfo", "socket.gethostbyname", "socket.gethostbyaddr"):
        host = args[0]
    elif event == "socket.getnameinfo":
        host = args[0][0]
    else:
        return
    if not is_local(host):
        refused.append(event)
        raise PermissionError(f"journeys run offline: {event} to {host!r} refused")


def _checked(method):
    # These methods resolve a host name before they raise their audit event.
    def call(self, *args):
        _guard("socket.connect", (self, args[-1]))
        return method(self, *args)

    return call


sys.addaudithook(_guard)
for _name in ("connect", "connect_ex", "sendto"):
    setattr(socket.socket, _name, _checked(getattr(socket.socket, _name)))

import numpy as np  # noqa: E402

# Relative noise on every weight. Only for finding out how well conditioned a journey is.
JITTER = float(os.environ.get("JOURNEY_JITTER", 0))


def rng(name):
    """A generator that depends on the name alone. RandomState's streams are frozen across numpy
    releases.
    """
    return np.random.RandomState(zlib.crc32(name.encode()))


def normal(name, *shape, dtype="float32"):
    return rng(name).standard_normal(shape).astype(dtype)


def integers(name, low, high, *shape):
    return rng(name).randint(low, high, shape).astype("int64")


def array(x):
    return np.asarray(x.numpy() if hasattr(x, "numpy") else x)


def _draw(key, shape, gain):
    r = rng(key)
    leaf = key.rsplit(".", 1)[-1]
    if leaf == "_variance":
        return r.uniform(0.8, 1.2, shape)
    if len(shape) <= 1:
        centre = 1.0 if leaf in ("weight", "scale", "gamma") else 0.0
        return centre + 0.1 * r.standard_normal(shape)
    if len(shape) == 2:  # Linear is [in, out]; recurrent weights are [out, in]
        fan_in = shape[1] if leaf.startswith(("weight_ih", "weight_hh")) else shape[0]
    else:
        fan_in = np.prod(shape[1:])
    return gain * r.standard_normal(shape) / np.sqrt(fan_in)


def fill(model, gain=1.0, keep=(), scale=None):
    """Overwrite the state dict from numpy, key by key in sorted order.

    Integer tables, and keys containing a word of `keep` (masks and the like), stay
    as the package computed them. `scale` maps a word in a key to a further factor.
    Returns [entries, elements, checksum of keys, shapes and dtypes]: checkpoints
    only load if these agree.
    """
    state = model.state_dict()
    values, layout = {}, []
    for key in sorted(state):
        old = array(state[key])
        layout.append(f"{key}:{list(old.shape)}:{old.dtype}")
        if old.dtype.kind != "f" or any(word in key for word in keep):
            values[key] = old
            continue
        new = _draw(key, old.shape, gain)
        for word, factor in (scale or {}).items():
            if word in key:
                new = new * factor
        if JITTER:
            new = new * (1 + JITTER * rng("jitter" + key).standard_normal(old.shape))
        values[key] = np.asarray(new, old.dtype)
    model.set_state_dict(values)
    return [
        len(values),
        sum(int(v.size) for v in values.values()),
        zlib.crc32("\n".join(layout).encode()),
    ]


def no_dropout(model):
    """Zero the rates that a package gives no option for."""
    for layer in model.sublayers(include_self=True):
        if type(layer).__name__ in ("Dropout", "Dropout2D"):
            layer.p = 0.0
        elif type(layer).__name__ == "DropPath":
            layer.drop_prob = 0.0


def norm(*tensors):
    return float(np.sqrt(sum(np.sum(np.abs(array(t)).astype("float64") ** 2) for t in tensors)))


def sample(x, n=12):
    """Shape, dtype, norm and n scattered elements of a tensor."""
    a = array(x)
    picks = (
        a.ravel()
        if a.size <= n
        else a.ravel()[np.sort(rng("picks").choice(a.size, n, replace=False))]
    )
    return {
        "shape": list(a.shape),
        "dtype": str(a.dtype),
        "norm": norm(a),
        "values": picks.tolist(),
    }


def snapshot(model):
    return {k: array(v).astype("float64") for k, v in model.state_dict().items()}


def _in_groups(arrays, n=4):
    """Norms of n runs of consecutive keys, so that a mismatch hints at where it arose."""
    keys = sorted(arrays)
    runs = [keys[i * len(keys) // n : (i + 1) * len(keys) // n] for i in range(n)]
    return [norm(*(arrays[k] for k in run)) for run in runs if run]


def moved(model, before):
    """How far parameters and running statistics are from an earlier snapshot."""
    delta = {k: v - before[k] for k, v in snapshot(model).items()}
    stats = {k: delta.pop(k) for k in list(delta) if k.endswith(("._mean", "._variance"))}
    return {"parameters": _in_groups(delta), "statistics": _in_groups(stats)}


def train(model, loss_fn, optimizer, schedule=None, steps=3):
    """The usual loop. Returns each loss, the first gradients and the distance moved."""
    model.train()
    before, out = snapshot(model), {"loss": []}
    for step in range(steps):
        loss = loss_fn()
        loss.backward()
        if step == 0:
            grads = {k: p.grad for k, p in model.named_parameters() if p.grad is not None}
            out["with_grad"], out["grad_norms"] = len(grads), _in_groups(grads)
        optimizer.step()
        optimizer.clear_grad()
        if schedule is not None:
            schedule.step()
        out["loss"].append(float(loss))
    out["moved"] = moved(model, before)
    return out


def emit(**results):
    native = getattr(sys.modules.get("paddle.base.libpaddle"), "__file__", None)
    results["_run"] = {
        "native_paddle": isinstance(native, str) and native.endswith((".so", ".pyd")),
        "torch": "torch" in sys.modules,
        "refused": len(refused),
    }
    print("\n" + json.dumps(results, default=lambda v: array(v).tolist()), flush=True)
