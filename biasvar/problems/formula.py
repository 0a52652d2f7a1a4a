"""Formulas: arithmetic on the inputs, read through an allow-list and never run as code."""

import ast
import functools
import operator
import re
import unicodedata
from collections.abc import Callable
from typing import Any, TypeAlias

import numpy as np

from biasvar import limits
from biasvar.arrays import Array
from biasvar.errors import InputError, suggest

MAX_DEPTH = 60

# A part of a formula. It takes the inputs as (d, n), and gives what broadcasts against that.
Term: TypeAlias = Callable[[Array], Any]


# Conditions are 0 or 1, and NaN where undefined, so that `log(x) > 0` cannot hide a negative x.
def _compare(test: Callable[[Any, Any], Any], a: Any, b: Any) -> Any:
    return np.where(np.isnan(a) | np.isnan(b), np.nan, test(a, b))


def _not(a: Any) -> Any:
    return 1 - np.abs(np.sign(a))


def _and(a: Any, b: Any) -> Any:
    return np.where((a == 0) | (b == 0), 0.0, np.abs(np.sign(a) * np.sign(b)))


def _or(a: Any, b: Any) -> Any:
    return _not(_and(_not(a), _not(b)))


def _where(condition: Any, a: Any, b: Any) -> Any:
    return np.where(np.isnan(condition), np.nan, np.where(condition != 0, a, b))


def _power(base: Any, exponent: Any) -> Any:
    if np.ndim(exponent) == 0 and exponent in (2, 3, 4, 5, 6):  # many times quicker than pow
        return functools.reduce(operator.mul, [base] * int(exponent))
    return np.power(base, exponent)


def _sigmoid(a: Any) -> Any:
    return 1 / (1 + np.exp(-a))


_PLAIN = "sin cos tan sinh cosh tanh exp expm1 log log1p log2 log10 sqrt abs sign floor ceil round"
_INVERSE = "sin cos tan sinh cosh tanh"
# Each function with its number of arguments.
_FUNCTIONS: dict[str, tuple[Callable[..., Any], int]] = {
    **{name: (getattr(np, name), 1) for name in _PLAIN.split()},
    **{a + name: (getattr(np, "arc" + name), 1) for name in _INVERSE.split() for a in ("a", "arc")},
    "ln": (np.log, 1),
    "sigmoid": (_sigmoid, 1),
    "atan2": (np.arctan2, 2),
    "min": (np.minimum, 2),
    "max": (np.maximum, 2),
    "clip": (np.clip, 3),
    "where": (_where, 3),
}
_REDUCTIONS: dict[str, Callable[..., Any]] = {"sum": np.sum, "mean": np.mean, "prod": np.prod}
_CONSTANTS = {"pi": np.pi, "e": np.e}
_OPERATORS: dict[type, Callable[..., Any]] = {
    ast.Add: operator.add,
    ast.Sub: operator.sub,
    ast.Mult: operator.mul,
    ast.Div: operator.truediv,
    ast.Mod: operator.mod,
    ast.Pow: _power,
    ast.UAdd: operator.pos,
    ast.USub: operator.neg,
    ast.Not: _not,
    ast.And: _and,
    ast.Or: _or,
    ast.Lt: functools.partial(_compare, operator.lt),
    ast.LtE: functools.partial(_compare, operator.le),
    ast.Gt: functools.partial(_compare, operator.gt),
    ast.GtE: functools.partial(_compare, operator.ge),
    ast.Eq: functools.partial(_compare, operator.eq),
    ast.NotEq: functools.partial(_compare, operator.ne),
}
_SPELLINGS = {
    **dict.fromkeys("−–—", "-"),
    **dict.fromkeys("×·⋅", "*"),
    **{"π": "pi", "÷": "/", "²": "^2", "³": "^3", "√": "sqrt()", "≤": "<=", "≥": ">="},
    **{"&": "and", "|": "or, or abs()", "[": "x1, x2, ... and round brackets"},
    **{chr(ord("₀") + digit): str(digit) for digit in range(10)},
}
_HINTS: dict[type, str] = {
    ast.Attribute: "Write names bare: sin(x) and pi, not np.sin(x) and np.pi.",
    ast.Tuple: "Write decimals with a point, as in 0.5.",
    ast.IfExp: "Write where(condition, a, b).",
    ast.Call: "Write * for a product, and give arguments by position.",
}
_NUMBER_THEN_NAME = re.compile(r"(?<![\w.])((?>(?:\d+\.?\d*|\.\d+)(?:[eE][+-]?\d+)?))([A-Za-z]\w*)")


class Formula:
    """A function of the inputs, written as text.

    Parameters
    ----------
    text : str
        Arithmetic in ``x``, or in ``x1``, ``x2``, ... Inside ``sum``, ``mean`` and ``prod``,
        ``x`` is each input in turn and ``i`` its number; ``d`` is the number of inputs.

    Examples
    --------
    >>> Formula("x1 + sum(x^2)")([[1, 2], [3, 4]])
    array([ 6., 28.])
    """

    def __init__(self, text: str) -> None:
        self.text = text
        self._highest_input = 0
        self._has_bare_x = False
        self._term = self._compile(_parse(text), depth=0, reducing=False)

    def __call__(self, X: Array) -> Array:
        """Return the value at each row of `X`, shape (n,); NaN or infinite where undefined."""
        X = np.asarray(X, np.float64)
        if X.ndim != 2:
            raise InputError(f"a formula takes inputs of shape (n, d), not {X.shape}.")
        self._require_inputs(X.shape[1])
        values = np.empty(len(X))
        with np.errstate(all="ignore"):
            values[:] = self._term(X.T)
        return values

    def __repr__(self) -> str:
        return repr(self.text)

    def __reduce__(self) -> tuple[type, tuple[str]]:
        return Formula, (self.text,)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Formula) and other.text == self.text

    def __hash__(self) -> int:
        return hash(self.text)

    def _require_inputs(self, dim: int) -> None:
        if self._highest_input > dim:
            have = "is only 1 input" if dim == 1 else f"are only {dim} inputs, x1 to x{dim}"
            raise InputError(f"the formula uses x{self._highest_input}, but there {have}. Set dim.")
        if self._has_bare_x and dim > 1:
            raise InputError(
                f"with {dim} inputs, x alone is ambiguous. Write x1 to x{dim}, or put it inside "
                "sum(), mean() or prod()."
            )

    def _compile(self, node: ast.expr, depth: int, reducing: bool) -> Term:
        if depth > MAX_DEPTH:
            raise InputError(f"the formula is nested more than {MAX_DEPTH} deep; simplify it.")
        inner = functools.partial(self._compile, depth=depth + 1, reducing=reducing)
        match node:
            case ast.Constant(value=int() | float() as value):
                return _constant(value if value < 1e308 else np.inf)
            case ast.Name(id=name):
                return self._name(name, reducing)
            case ast.UnaryOp(op=op, operand=operand) if type(op) in _OPERATORS:
                return _apply(_OPERATORS[type(op)], [inner(operand)])
            case ast.BinOp(op=op) if type(op) in _OPERATORS:
                steps = []  # a long sum leans left, and is walked without recursion
                while isinstance(node, ast.BinOp) and type(node.op) in _OPERATORS:
                    steps.append((_OPERATORS[type(node.op)], inner(node.right)))
                    node = node.left
                return _chain(inner(node), steps[::-1])
            case ast.BoolOp(op=op, values=[first, *rest]):
                return _chain(inner(first), [(_OPERATORS[type(op)], inner(v)) for v in rest])
            case ast.Compare(ops=ops) if all(type(op) in _OPERATORS for op in ops):
                sides = [inner(side) for side in (node.left, *node.comparators)]
                return _apply(functools.partial(_all_hold, ops), sides)
            case ast.Call(func=ast.Name(id=name), args=args, keywords=[]):
                _require_call(name, len(args))
                if name in _REDUCTIONS:
                    return _reduce(_REDUCTIONS[name], inner(args[0], reducing=True))
                return _apply(_FUNCTIONS[name][0], [inner(arg) for arg in args])
            case ast.Call(func=ast.Attribute() as attribute):
                node = attribute
        hint = _HINTS.get(type(node), "Use numbers, inputs, + - * / ^, comparisons and functions.")
        raise InputError(f"{ast.unparse(node)!r} is not allowed in a formula. {hint}")

    def _name(self, name: str, reducing: bool) -> Term:
        if name in _CONSTANTS:
            return _constant(_CONSTANTS[name])
        if name == "d":
            return lambda x: np.float64(len(x))
        if name == "i" and reducing:
            return lambda x: np.arange(1.0, len(x) + 1)[:, None]
        if name == "x" and reducing:
            return lambda x: x
        if name == "x":
            self._has_bare_x = True
            return operator.itemgetter(0)
        if re.fullmatch(r"x[1-9]\d{0,8}", name):
            self._highest_input = max(self._highest_input, int(name[1:]))
            return operator.itemgetter(int(name[1:]) - 1)
        if name == "x0":
            raise InputError("inputs are numbered from 1: the first is x1, not x0.")
        if name == "i":
            raise InputError("i numbers the inputs inside sum(), mean() and prod() only.")
        if name in _FUNCTIONS or name in _REDUCTIONS:
            raise InputError(f"{name} is a function: write {name}(...).")
        if re.fullmatch(r"(x\d+|pi)(x\d*)+", name):
            raise InputError(f"unknown name {name!r}. Write * for a product.")
        names = ["x", *(f"x{number}" for number in re.findall(r"[1-9]\d*", name) or (1, 2))]
        raise InputError(f"unknown name {name!r}. {suggest(name, [*names, *_CONSTANTS])}")


def _parse(text: str) -> ast.expr:
    if not isinstance(text, str) or not text.strip():
        raise InputError(f'a formula is text such as "sin(pi*x)", not {text!r}.')
    limits.require_at_most(len(text), limits.FORMULA_LENGTH, "characters")
    text = " ".join(text.split())
    if odd := re.search(r"[^A-Za-z0-9_ .,()+\-*/^%<>=!]", text):
        name = unicodedata.name(odd[0], "a control character").lower()
        mend = f"Write {_SPELLINGS[odd[0]]}" if odd[0] in _SPELLINGS else "Remove it"
        raise InputError(f"{odd[0]!r} ({name}) is not allowed in a formula. {mend}")
    if joined := _NUMBER_THEN_NAME.search(text):
        raise InputError(f"write {joined[1]}*{joined[2]} for {joined[0]}: a product needs its *.")
    if re.search(r"(?<![<>=!])=(?!=)", text):
        raise InputError("give only the right-hand side of the formula; == tests equality.")
    if text.count("(") != text.count(")"):
        raise InputError(f"the formula has {text.count('(')} '(' and {text.count(')')} ')'.")
    # Python's own ^ binds more loosely than +, so it is replaced before parsing.
    source = text.replace("^", "**")
    try:
        return ast.parse(source, mode="eval").body
    except SyntaxError as error:
        if "nested" not in error.msg:
            rest = source[(error.offset or 1) - 1 :][:40].replace("**", "^")
            raise InputError(
                f"the formula cannot be read at {rest!r}. Is a * or a term missing?"
            ) from None
    except (RecursionError, MemoryError):
        pass
    raise InputError("the formula has too many terms or brackets; simplify it, or use sum().")


def _require_call(name: str, given: int) -> None:
    if re.fullmatch(r"x\d*|pi|e|d|i", name):
        raise InputError(f"{name} is not a function. For a product, write {name}*(...).")
    if name not in _FUNCTIONS and name not in _REDUCTIONS:
        raise InputError(f"unknown function {name!r}. {suggest(name, [*_FUNCTIONS, *_REDUCTIONS])}")
    wanted = _FUNCTIONS[name][1] if name in _FUNCTIONS else 1
    if given != wanted:
        raise InputError(f"{name} takes {wanted} argument{'s' * (wanted > 1)}, not {given}.")


def _constant(value: float) -> Term:
    number = np.float64(value)  # overflows to infinity, where Python's 9**9**9 would not return
    return lambda x: number


def _apply(function: Callable[..., Any], terms: list[Term]) -> Term:
    return lambda x: function(*[term(x) for term in terms])


def _reduce(reduction: Callable[..., Any], term: Term) -> Term:
    return lambda x: reduction(np.broadcast_to(term(x), x.shape), axis=0)


def _chain(first: Term, steps: list[tuple[Callable[..., Any], Term]]) -> Term:
    def evaluate(x: Array) -> Any:
        value = first(x)
        for combine, term in steps:
            value = combine(value, term(x))
        return value

    return evaluate


def _all_hold(ops: list[ast.cmpop], *sides: Any) -> Any:
    tests = (_OPERATORS[type(op)](sides[k], sides[k + 1]) for k, op in enumerate(ops))
    return functools.reduce(_and, tests)
