"""What a checkpoint holds besides tensors loads by default, and still cannot run code."""

import argparse
import collections
import datetime
import decimal
import fractions
import io
import pathlib
import pickle
import random
import time
import uuid
import zoneinfo

import numpy as np
import pytest
from formats.pickles import Call

import paddleshim as paddle

EAST = datetime.timezone(datetime.timedelta(hours=8), "east")
VALUES = [
    *(pathlib.Path("运行/a"), pathlib.PurePosixPath("/a"), pathlib.PureWindowsPath("C:/a")),
    *(datetime.date(2024, 2, 29), datetime.time(1, 2, 3, 4), datetime.timedelta(-1, 2, 3)),
    *(datetime.datetime(2024, 1, 1, 5, tzinfo=EAST), time.gmtime(0), uuid.UUID(int=2**100)),
    *(decimal.Decimal("1.10"), fractions.Fraction(-1, 3), collections.Counter("aab")),
    *(np.float32, np.bool_, np.str_, np.longlong, np.ndarray, np.dtype, np.dtype(">i2")),
    *(bool, str, type(None), ..., collections.defaultdict(list), bytearray(b"\xff" * 5000)),
    *(paddle.float32, paddle.int16, paddle.bool, "float32"),
    argparse.Namespace(out=pathlib.Path("run"), dtype=np.float16),
]
GENERATORS = {
    "Random": random.Random,
    "RandomState": np.random.RandomState,
    "default_rng": np.random.default_rng,
    **{
        name: lambda seed, name=name: np.random.Generator(getattr(np.random, name)(seed))
        for name in ("MT19937", "PCG64DXSM", "Philox", "SFC64")
    },
}
trust = pytest.mark.parametrize("trusted", [False, True])


def round_trip(item, protocol=4, **options):
    paddle.save([paddle.ones([1]), item], buffer := io.BytesIO(), protocol)
    return paddle.load(io.BytesIO(buffer.getvalue()), **options)[1]


def unpickled(data, **options):
    return paddle.load(io.BytesIO(data), **options)


@trust
@pytest.mark.parametrize("protocol", [2, 4])
def test_values(protocol, trusted):
    loaded = round_trip(VALUES * 2, protocol, trusted=trusted)
    assert [*map(repr, loaded)] == [*map(repr, VALUES * 2)]


def test_a_time_zone():
    if "Asia/Shanghai" not in zoneinfo.available_timezones():
        pytest.skip("needs the time zone database")
    moment = datetime.datetime(2024, 1, 1, tzinfo=zoneinfo.ZoneInfo("Asia/Shanghai"))
    assert repr(round_trip(moment)) == repr(moment)


@trust
def test_a_path_of_another_system(trusted):
    data = pickle.dumps(pathlib.PureWindowsPath("C:/run"), 2).replace(b"PureWindows", b"Windows")
    assert unpickled(data, trusted=trusted).parts == ("C:\\", "run")


@pytest.mark.parametrize("protocol", [2, 4])
@pytest.mark.parametrize("name", GENERATORS)
def test_a_random_generator_continues(name, protocol):
    generator = GENERATORS[name](1)
    generator.random()
    loaded, again = round_trip([generator, generator], protocol)
    assert again is loaded
    assert [loaded.random() for _ in range(9)] == [generator.random() for _ in range(9)]


def test_a_seed_sequence_continues():
    seeds = np.random.SeedSequence(5)
    seeds.spawn(2)
    assert round_trip(seeds).spawn(1)[0].state == seeds.spawn(1)[0].state


def test_a_generator_as_numpy_1_stores_it():
    generator = np.random.default_rng(1)
    make = generator.__reduce__()[0]
    loaded = unpickled(pickle.dumps(Call(make, ("PCG64",), generator.bit_generator.state)))
    assert loaded.random() == generator.random()


def paddles(name, state):
    """How Paddle pickles an object of one of its C++ classes."""
    return b"\x80\x02cpaddle" + name + b"\n)\x81" + pickle.dumps(state, 2)[2:-1] + b"b."


@trust
def test_paddles_dtypes(trusted, paddle_version):
    def dtype(number, name=b"\ndtype"):
        return unpickled(paddles(name, number), trusted=trusted)

    assert [dtype(10), dtype(22), dtype(0)] == [paddle.float32, paddle.bfloat16, paddle.bool]
    assert dtype(4, b".base.libpaddle\nVarDesc.VarType") == paddle.float16
    with pytest.warns(UserWarning, match="int16 in Paddle 3.*float32 in Paddle 2"):
        assert dtype(5) == paddle.int16
    paddle_version("2.6")
    assert [dtype(5), dtype(10)] == [paddle.float32] * 2


@trust
def test_each_of_paddles_generator_states_starts_its_own_stream(trusted):
    def draw(*fields):
        state = unpickled(paddles(b".base.libpaddle\nGeneratorState", fields), trusted=trusted)
        assert state.current_seed() == 7
        paddle.set_rng_state([state], "cpu")
        return paddle.rand([3]).tolist()

    early, late = (-1, 7, 0, list(b"1 2 3")), (-1, 7, 0, list(b"4 5 6"))
    assert draw(*early) == draw(*early) != draw(*late) != draw(-1, 7, 0)


def pointing_at(position):
    state = np.random.RandomState(0).get_state(legacy=False)
    state["state"]["pos"] = position
    return Call(np.random.RandomState(0).__reduce__()[0], ("MT19937",), state)


REFUSED = {
    "an attribute": Call(getattr, (pathlib.PurePath("a"), "unlink")),
    "a new class": Call(type, ("Made", (), {})),
    "an array over memory": Call(np.ndarray, ((1,), "O", bytes(8))),
    "a huge scalar": Call(np.void, (2**40,)),
    "a huge integer": Call(int, (decimal.Decimal("1e999999999"),)),
    "a huge fraction": Call(fractions.Fraction, ("1e999999999",)),
    "a huge pool": Call(*np.random.SeedSequence(0).__reduce__()[:2], (0, 0, None, 2**40, ())),
    "a position past the end": pointing_at(10**6),
    "a position before the start": pointing_at(-1),
    "a dtype with no state": Call(np.dtype, ("f4",)),
    "the state of a path": Call(pathlib.PurePosixPath, ("a",), {"_str": "b"}),
}


@pytest.mark.parametrize("name", REFUSED)
def test_plain_classes_serve_for_nothing_else(name):
    with pytest.raises(ValueError, match="cannot read"):
        unpickled(pickle.dumps(REFUSED[name]))
