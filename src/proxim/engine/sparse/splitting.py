"""Sums over sparse rows. With t(x, y) the term for one column, and 0 standing for an entry that is not stored,

    Σ t(x, y) = Σ [t(x, 0) - t(0, 0)] + Σ [t(0, y) - t(0, 0)] + Σ t(0, 0) + Σ [t(x, y) - t(x, 0) - t(0, y) + t(0, 0)].

The first three sums belong to one row or none, and the last needs only the columns that both rows store. Where they
cancel, the pair is doubtful, and is recomputed from the formula as declared.
"""

from __future__ import annotations

import operator
from functools import cache, reduce
from typing import NamedTuple

from proxim.formula.functions import minimum, sqrt, where
from proxim.formula.graph import (
    BOTH_SIDES,
    REDUCTIONS,
    TRUE,
    X_SIDE,
    Y_SIDE,
    Expr,
    X,
    Y,
    node,
    number,
    rewrite,
    swap_sides,
    walk,
)

LONGEST_RUN = 8192
"""The most terms that can be added one after another and stay within the accuracy rule."""

ZERO, ONE = number(0), number(1)
SHARED = (X != 0) & (Y != 0)
"""The mask of a sum over the columns that both rows store."""

_LENGTH = node("total", ONE, ONE, X != 0)
_MOST_PARTS = 16


class Product(NamedTuple):
    """A shared sum Σ weight · u · v, where u comes from the row of X and v from the row of Y."""

    weight: Expr
    u: Expr
    v: Expr


def weight_and_term(total: Expr) -> tuple[Expr, Expr]:
    """A sum's factor that varies by column alone, and the rest of its term, mask included."""
    first, second, mask = total.args
    weight, term = (first, second) if first.op == "column" else (ONE, first * second)
    return weight, where(mask, term, 0)


def weighted_total(weight: Expr, term: Expr, mask: Expr = TRUE) -> Expr:
    product = weight * term
    return node("total", *(product.args if product.op == "mul" else (product, ONE)), mask)


def vanishes_at_zero(reduction: Expr) -> bool:
    """Whether a reduction's term is 0 in a column that neither row stores."""
    term = weight_and_term(reduction)[1] if reduction.op == "total" else reduction.args[0]
    return _is_zero(_at_zero(term, BOTH_SIDES, []))


class InseparableError(Exception):
    """The formula's sums cannot be put together from each row's own totals."""


class Splitter:
    """Splits each sum over both rows. Afterwards `shared` holds the sums that still need both."""

    def __init__(self, value: Expr, doubtful: Expr) -> None:
        self.roots = value, doubtful
        self.declared = set(walk(value))
        self.shared: dict[Expr, Product | None] = {}
        self.doubts: list[Expr] = []
        self.corrects = False

    def split(self, exact: bool, long_rows: bool) -> tuple[Expr, Expr]:
        def rule(expr: Expr) -> Expr:
            return self._split_sum(expr) if expr.op in REDUCTIONS and expr.sides == BOTH_SIDES else expr

        value, doubtful = (rewrite(root, rule) for root in self.roots)
        if exact:
            return value, doubtful
        if long_rows:
            self.doubts.append(minimum(_LENGTH, swap_sides(_LENGTH)) > LONGEST_RUN)
        if self.corrects:
            # Equal rows get the formula as declared, whose exact result for them the corrections could spoil.
            with_itself = {total: rewrite(total, _from_x) for total in self.shared}
            matches = [(total == own) & (total == swap_sides(own)) for total, own in with_itself.items()]
            self.doubts.append(reduce(operator.and_, matches))
        return value, reduce(operator.or_, dict.fromkeys(self.doubts), doubtful)

    def _split_sum(self, total: Expr) -> Expr:
        if total.op != "total" or any(part in self.shared for part in walk(total)):
            raise InseparableError
        weight, term = weight_and_term(total)
        x_only, y_only, neither = (_at_zero(term, sides, self.doubts) for sides in (Y_SIDE, X_SIDE, BOTH_SIDES))
        if factors := _cross_factors(term):
            scale, u, v = factors
            product = Product(weight, u - _at_zero(u, X_SIDE, self.doubts), v - _at_zero(v, Y_SIDE, self.doubts))
            shared = weighted_total(weight, product.u * product.v, SHARED)
            self.shared[shared] = product
        else:
            scale, shared = 1, weighted_total(weight, term - (x_only + y_only) + neither, SHARED)
            self.shared[shared] = None
        x_total, x_size = self._own_total(weight, x_only, X_SIDE)
        y_total, y_size = self._own_total(weight, y_only, Y_SIDE)
        background = ZERO if _is_zero(neither) else neither * node("total", weight, ONE, TRUE)
        result, size = (x_total + y_total + background) + scale * shared, x_size + y_size + abs(background)
        if size is not ZERO:
            self.corrects = True
            error = size * minimum((_LENGTH + swap_sides(_LENGTH) + 16) * (0.5 / LONGEST_RUN), 0.5)
            self.doubts.append(~(abs(result) + self._normalizer(total, factors) - error >= 0))
        return result

    def _own_total(self, weight: Expr, term: Expr, side: int) -> tuple[Expr, Expr]:
        """The sum of a term, less its value at zero, over one row's entries; and the size of what was added up."""
        total = size = ZERO
        for part, factor in sorted(_separate(term, side).items(), key=lambda item: len(set(walk(item[0])))):
            if part is not ONE:
                excess = part - _at_zero(part, side, self.doubts)
                stored = (X if side == X_SIDE else Y) != 0
                own = weighted_total(weight, excess, stored)
                total += factor * own
                size += abs(factor) * (own if _never_negative(excess) else weighted_total(weight, abs(excess), stored))
        return total, size

    def _normalizer(self, total: Expr, factors: tuple[int, Expr, Expr] | None) -> Expr:
        """A correlation is judged against its rows' lengths, so its sum may cancel down to nothing."""
        if factors is None or factors[0] != 1:
            return ZERO
        first, second = (weighted_total(weight_and_term(total)[0], each * each) for each in factors[1:])
        return sqrt(first) * sqrt(second) if self.declared >= {first, second} else ZERO


def _from_x(expr: Expr) -> Expr:
    return swap_sides(expr) if expr.sides == Y_SIDE and not expr.args else expr


def _is_zero(expr: Expr) -> bool:
    return expr.op == "constant" and expr.detail == 0


def _never_negative(expr: Expr) -> bool:
    return expr.op == "abs" or (expr.op == "mul" and expr.args[0] is expr.args[1])


def _at_zero(term: Expr, sides: int, failures: list[Expr]) -> Expr:
    """The term where these sides store nothing. Takes 0 · a and 0 / a to be 0, and notes when they are not."""

    @cache
    def visit(expr: Expr) -> Expr:
        if not (expr.per_column and expr.sides & sides):
            return expr
        if expr.op == "cell":
            return ZERO
        args = [visit(arg) for arg in expr.args]
        if expr.op == "known":
            args = [args[1] if _is_zero(args[0]) else args[0], args[0] if _is_zero(args[1]) else args[1]]
        result = -args[1] if expr.op == "sub" and _is_zero(args[0]) else node(expr.op, *args)
        if result.op == expr.op and expr.op in ("mul", "div"):
            zero, other = args[::-1] if expr.op == "mul" and _is_zero(args[1]) else args
            if _is_zero(zero) and not other.per_column:
                failures.append(result != 0)
                return ZERO
            if _is_zero(zero) and expr.op == "mul" and other.op == "cell":
                return ZERO
        return ZERO if _is_zero(result) else result

    return visit(term)


def _cross_factors(term: Expr) -> tuple[int, Expr, Expr] | None:
    """(scale, u, v) such that the term is scale · u · v plus terms of one row: for u · v and (u ± v)²."""
    if term.op != "mul":
        return None
    scale, factors = 1, term.args
    if factors[0] is factors[1] and factors[0].op in ("add", "sub"):
        scale, factors = 2 if factors[0].op == "add" else -2, factors[0].args
        if factors[1].op == "neg":
            scale, factors = -scale, (factors[0], factors[1].args[0])
    u, v = sorted(factors, key=lambda factor: factor.sides)
    return (scale, u, v) if (u.sides, v.sides) == (X_SIDE, Y_SIDE) and u.per_column and v.per_column else None


def _separate(term: Expr, side: int) -> dict[Expr, Expr]:
    """The term as Σ part · factor: each part depends on one side alone, and each factor on no column."""
    if not term.per_column:
        return {ONE: term}
    if not term.sides & ~side:
        return {term: ONE}
    op, args = term.op, term.args

    def pieces(expr: Expr) -> list[tuple[Expr, Expr]]:
        return list(_separate(expr, side).items())

    if op in ("add", "sub"):
        found = pieces(args[0]) + pieces(args[1] if op == "add" else -args[1])
    elif op == "neg":
        found = [(part, -factor) for part, factor in pieces(args[0])]
    elif op == "mul":
        found = [(a * b, m * n) for a, m in pieces(args[0]) for b, n in pieces(args[1])]
    elif op == "div" and not args[1].per_column:
        found = [(part, factor / args[1]) for part, factor in pieces(args[0])]
    elif op == "div" and args[1].sides == side:
        found = [(part / args[1], factor) for part, factor in pieces(args[0])]
    elif op == "where" and args[0].sides == side and args[2] is ZERO:
        found = [(where(args[0], part, 0), factor) for part, factor in pieces(args[1])]
    else:
        raise InseparableError
    grouped: dict[Expr, Expr] = {}
    for part, factor in found:
        grouped[part] = grouped.get(part, ZERO) + factor
    if len(grouped) > _MOST_PARTS:
        raise InseparableError
    return grouped
