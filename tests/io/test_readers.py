"""`paddle.batch` and `paddle.reader`."""

import pytest

import paddleshim as paddle
from paddleshim import reader


def five():
    return range(5)


@pytest.mark.parametrize(
    ("decorated", "samples"),
    [
        (paddle.batch(five, 2), [[0, 1], [2, 3], [4]]),
        (paddle.batch(five, 2, drop_last=True), [[0, 1], [2, 3]]),
        (reader.firstn(reader.chain(five, five), 6), [0, 1, 2, 3, 4, 0]),
        (reader.map_readers(pow, five, lambda: [2, 2, 2]), [0, 1, 4]),
        (reader.compose(five, lambda: [(7, None)], check_alignment=False), [(0, 7, None)]),
        (reader.buffered(reader.cache(five), 2), [0, 1, 2, 3, 4]),
        (reader.xmap_readers(str, five, 2, 2, order=True), list("01234")),
    ],
)
def test_a_reader_can_be_read_again(decorated, samples):
    assert list(decorated()) == list(decorated()) == samples


def test_shuffle_stays_within_its_buffer():
    samples = list(reader.shuffle(lambda: range(100), 50)())
    assert samples[:50] != sorted(samples[:50]) == list(range(50))


def test_errors_reach_the_consumer():
    with pytest.raises(ZeroDivisionError):
        list(reader.buffered(lambda: (1 / i for i in (1, 0)), 1)())
    with pytest.raises(reader.ComposeNotAligned):
        list(reader.compose(five, list)())
    with pytest.raises(ValueError, match="positive"):
        paddle.batch(five, 0)
