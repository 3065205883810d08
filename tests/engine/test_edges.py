"""Ragged shapes at each vector width, with a page that cannot be touched beside every array of every kernel."""

import ctypes
import mmap
import os
import sys

import numpy as np
import pytest
from numpy.testing import assert_allclose
from samples import assert_verbs_agree, matrix, options_for, rows_for
from scipy.spatial.distance import cdist

from proxim.jit import target
from proxim.jit.compiler import Kernel

pytestmark = [
    pytest.mark.skipif(sys.platform == "win32", reason="needs mprotect"),
    pytest.mark.filterwarnings("ignore::proxim.UndefinedWarning"),
]
PAGE = mmap.PAGESIZE


def fenced(array, at_end):
    """A copy whose last byte, or first byte, lies against a forbidden page."""
    room = -(-array.nbytes // PAGE) * PAGE
    memory = np.frombuffer(mmap.mmap(-1, room + 2 * PAGE), np.uint8)
    for fence in (0, PAGE + room):
        assert ctypes.CDLL(None).mprotect(ctypes.c_void_p(memory.ctypes.data + fence), ctypes.c_size_t(PAGE), 0) == 0
    copy = np.ndarray(array.shape, array.dtype, memory, PAGE + (room - array.nbytes) * at_end)
    copy[...] = array
    return copy


@pytest.fixture
def guarded(monkeypatch):
    """Every kernel runs on fenced copies of its inputs, outputs and scratch memory: once for each end."""
    call = Kernel.__call__

    def between_fences(kernel, arguments):
        arrays = {id(value): value for value in arguments.values() if isinstance(value, np.ndarray)}
        for at_end in (False, True):
            copies = {key: fenced(array, at_end) for key, array in arrays.items()}
            result = call(kernel, {name: copies.get(id(value), value) for name, value in arguments.items()})
        for key, array in arrays.items():
            if array.flags.writeable:
                array[...] = copies[key]
        return result

    monkeypatch.setattr(Kernel, "__call__", between_fences)
    monkeypatch.setattr("proxim.engine.schedule.usable_cores", lambda: 1)
    # Scratch memory left from a larger call would hide an overrun.
    monkeypatch.setattr("proxim.engine.tiles._spare_scratch", _Forgetful())


class _Forgetful(list):
    def append(self, scratch):
        pass


@pytest.fixture(params=[512, 256, 128])
def vector_bits(request, monkeypatch):
    narrowed = target.host().narrowed(request.param)
    if narrowed.vector_bits != request.param:
        pytest.skip(f"this processor has no {request.param}-bit vectors")
    monkeypatch.setattr(target, "host", lambda: narrowed)


def test_a_fence_stops_a_stray_read():
    array = fenced(np.ones(3), at_end=True)
    reading, writing = os.pipe()
    # A system call reports a forbidden page as an error, where reading it here would end the tests.
    with pytest.raises(OSError, match="Bad address"):
        os.write(writing, (ctypes.c_char * 1).from_address(array.ctypes.data + array.nbytes))
    assert os.write(writing, array) == array.nbytes
    os.close(reading), os.close(writing)


@pytest.mark.parametrize(
    ("name", "theirs", "dtype"),
    [("euclidean", "euclidean", "f8"), ("cosine", "cosine", "f4"), ("simple_matching", "hamming", "?")],
)
def test_every_verb_on_ragged_shapes(guarded, vector_bits, name, theirs, dtype):
    for count, width in ((1, 1), (2, 129), (7, 1), (33, 17), (67, 3), (5, 1601)):
        rows = rows_for(name, count, width).astype(dtype)
        full = assert_verbs_agree(rows, "distance", measure=name)
        assert_allclose(full, cdist(rows, rows, theirs), atol=1e-5 if dtype == "f4" else 1e-12)
        assert matrix(rows[:0], rows, kind="distance", measure=name).shape == (0, count)
        assert matrix(rows, rows[:0], kind="distance", measure=name).shape == (count, 0)


@pytest.mark.parametrize(
    ("name", "options"),
    [
        ("pearson", {"missing": "skip"}),
        ("spearman", {"missing": "skip"}),
        ("jaccard", {"missing": "skip"}),
        ("gower", {"missing": "skip", "weights": np.arange(1, 12)}),
        ("jensen_shannon", {}),
        ("haversine", {}),
    ],
)
def test_every_kind_of_loop_at_every_width(request, name, options):
    rows, options = rows_for(name, gaps="missing" in options), options_for(name, **options)
    expected, host = matrix(rows, **options), target.host()
    request.getfixturevalue("guarded")
    for bits in {host.narrowed(bits).vector_bits for bits in (512, 256, 128)}:
        request.getfixturevalue("monkeypatch").setattr(target, "host", lambda bits=bits: host.narrowed(bits))
        assert_allclose(matrix(rows, **options), expected, rtol=1e-12, atol=1e-12)


def test_blocks_of_many_strips_and_tiles(guarded, vector_bits):
    rows = rows_for("euclidean", 1103, 5)
    assert_allclose(matrix(rows, measure="euclidean"), cdist(rows, rows), rtol=1e-12)
    assert_allclose(matrix(rows[:3], rows, measure="euclidean"), cdist(rows[:3], rows), rtol=1e-12)
