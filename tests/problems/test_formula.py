import pickle
import re

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal

from biasvar import InputError
from biasvar.problems import Formula

X = np.random.default_rng(0).uniform(-1, 1, (50, 3))
a, b, c = X.T


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("1 + 2^3", 9),
        ("2^3^2", 512),
        ("2^-1", 0.5),
        ("-x1^2", -(a**2)),
        ("x1**5 - 1e-3*x2/e", a**5 - 0.001 * b / np.e),
        ("x1 - x2 - x3", a - b - c),
        ("sin(pi*x1)\n + atan(x2)", np.sin(np.pi * a) + np.arctan(b)),
        ("(x1 > 0) + (x2 > 0)", np.sum(X[:, :2] > 0, axis=1)),
        ("-0.5 < x1 <= x2", (a > -0.5) & (a <= b)),
        ("x1 > 0 and not x2 > 0 or x3 > 0.5", (a > 0) & (b <= 0) | (c > 0.5)),
        ("where(x1 > 0, sqrt(x1), 7)", [v**0.5 if v > 0 else 7 for v in a]),
        ("x1 > 0 and log(x1) > -1", a > 1 / np.e),
        ("sum(x^2)/d", (a**2 + b**2 + c**2) / 3),
        ("sum(i*x) + sum(1)", a + 2 * b + 3 * c + 3),
        ("mean((x - mean(x))^2)", X.var(axis=1)),
        ("prod(x + x1)", 2 * a * (a + b) * (a + c)),
        pytest.param(" + ".join(["x1"] * 500), 500 * a, id="long sum"),
    ],
)
def test_values_against_numpy(text, expected):
    values = Formula(text)(X)
    assert values.shape == (50,)
    assert_allclose(values, np.asarray(expected, float), atol=1e-12)


@pytest.mark.parametrize("text", ["log(x) > 0", "where(sqrt(x), 1, 2)", "not log(x)"])
def test_a_condition_does_not_hide_an_undefined_value(text):
    assert np.isnan(Formula(text)([[-1.0]])).all()


@pytest.mark.parametrize("text", ["9^9^9", "9" * 400, "1/0"], ids=["tower", "digits", "zero"])
def test_huge_constants_overflow(text):
    assert np.isposinf(Formula(text)(X)).all()


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("2x", "2*x"),
        ("0x1", "0*x1"),
        ("x1x2", "Write *"),
        ("x1(1 + x2)", "x1*("),
        ("np.sin(x1)", "not np.sin"),
        ("sinn(x1)", "'sin'"),
        ("X2", "'x2'"),
        ("x0", "first is x1"),
        ("x4", "x1 to x3"),
        ("x", "ambiguous"),
        ("1 − x1", "Write -"),
        ("sin(π)", "Write pi"),
        ("x1²", "^2"),
        ("y = x1", "right-hand side"),
        ("0,5*x1", "with a point"),
        ("sin(x1, x1)", "1 argument, not 2"),
        ("sin(x1", "1 '(' and 0 ')'"),
        ("x1 +", "cannot be read"),
        ("x1 # + 1", "not allowed"),
        ("x1.real", "not allowed"),
        ("open(x1)", "unknown function"),
        ("", "a formula is text"),
        pytest.param("1+" * 6000 + "1", "past the limit", id="long"),
        pytest.param("sin(" * 100 + "1" + ")" * 100, "simplify", id="deep"),
        pytest.param("(" * 999 + "1" + ")" * 999, "simplify", id="brackets"),
        pytest.param("-" * 9000 + "1", "simplify", id="signs"),
    ],
)
def test_mistakes_name_their_mend(text, message):
    with pytest.raises(InputError, match=re.escape(message)):
        Formula(text)(X)


def test_pickles_and_reads_as_its_text():
    copy = pickle.loads(pickle.dumps(Formula("x2")))
    assert (copy, repr(copy)) == (Formula("x2"), "'x2'")
    assert_array_equal(copy(X), b)
    assert not np.shares_memory(copy(X), X)


WORDS = "x x1 x9 2 .5 1j pi i d + - * / ^ % < == ( ) , . sin sum where not and if in None"


@settings(derandomize=True, deadline=None, max_examples=200)
@given(st.lists(st.sampled_from(WORDS.split()), max_size=8))
def test_any_text_gives_values_or_an_input_error(words):
    try:
        values = Formula(" ".join(words))(X)
    except InputError:
        return
    assert (values.shape, values.dtype) == ((50,), np.float64)
