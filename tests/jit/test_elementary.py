"""The vector log, exp, atan and sin, against exact values, at each vector width."""

import numpy as np
import pytest
from exact import mp

from proxim.formula import functions
from proxim.formula.graph import X, node, number
from proxim.jit import target
from proxim.jit.compiler import Kernel, write_module
from proxim.jit.emit import Scope
from proxim.jit.values import F64

inf, nan = np.inf, np.nan
random = np.random.default_rng(0)
UNIFORM = random.uniform(-1, 1, 200)
ANY_SIZE = 2.0 ** random.uniform(-1074, 1024, 200)
NEAR_ZERO = UNIFORM * 10.0 ** random.integers(-17, 0, 200)
CASES = {
    "log": (mp.log, [ANY_SIZE, 1 + UNIFORM, 1 + NEAR_ZERO], {0: -inf, 1: 0, -1: nan, inf: inf}),
    "log1p": (mp.log1p, [ANY_SIZE, UNIFORM, NEAR_ZERO], {-1: -inf, 0: 0, -2: nan, inf: inf}),
    "exp": (mp.exp, [UNIFORM, UNIFORM * 709, UNIFORM * 20 - 725], {0: 1, 710: inf, -1e9: 0, inf: inf, -inf: 0}),
    "arctan": (mp.atan, [ANY_SIZE, -ANY_SIZE, UNIFORM * 3], {0: 0, inf: np.pi / 2, -inf: -np.pi / 2}),
    "sinpi": (mp.sinpi, [UNIFORM * 4, UNIFORM * 1e9, NEAR_ZERO, 1 + NEAR_ZERO], {1: 0, -2.5: -1, 1e300: 0, inf: nan}),
}


def write_function(fn, expr):
    lanes, values = fn.lanes(F64), fn.array("values", F64)
    with fn.loop(0, fn.extent("values", 0), lanes) as n:
        inside = fn.first_lanes(fn.extent("values", 0) - n, lanes)
        (values + n).store(Scope(fn, F64.times(lanes), lambda _: (values + n).load(lanes, inside))[expr], inside)


@pytest.mark.parametrize("bits", [bits for bits in (512, 256, 128) if bits <= target.host().vector_bits])
@pytest.mark.parametrize("name", CASES)
def test_within_a_few_units_in_the_last_place(name, bits):
    exactly, samples, special = CASES[name]
    kernel = Kernel(write_module(write_function, (getattr(functions, name)(X),), target.host().narrowed(bits)))
    values = np.concatenate(samples)
    expected = np.array([float(exactly(value)) for value in values.tolist()])
    kernel({"values": values})
    assert (abs(values - expected) / np.spacing(abs(expected))).max() <= 4

    values = np.array([*special, nan])
    kernel({"values": values})
    np.testing.assert_array_equal(values, [*special.values(), nan])


@pytest.mark.parametrize("bits", [bits for bits in (512, 256, 128) if bits <= target.host().vector_bits])
@pytest.mark.parametrize("p", [None, 0.3, 2.7, 7.9])
def test_tabled_powers_and_logarithms(p, bits):
    expr = node("tabled_log", X) if p is None else node("tabled_power", X, number(p))
    kernel = Kernel(write_module(write_function, (expr,), target.host().narrowed(bits)))
    values = np.concatenate([2.0 ** (UNIFORM * 120), 1 + NEAR_ZERO / 2])
    expected = np.array([float(mp.log(value) if p is None else mp.power(value, p)) for value in values.tolist()])
    kernel({"values": values})
    np.testing.assert_allclose(values, expected, rtol=1e-14, atol=1e-15 if p is None else 0)
