"""A plan for sparse rows. With t(x, y) the term for one column, and 0 standing for an entry that is not stored,

    Σ t(x, y) = Σ [t(x, 0) - t(0, 0)] + Σ [t(0, y) - t(0, 0)] + Σ t(0, 0) + Σ [t(x, y) - t(x, 0) - t(0, y) + t(0, 0)].

The first three sums belong to one row or none, and the last needs only the columns that both rows store. Where they
cancel, the pair is doubtful, and is recomputed from the formula as declared.
"""

from __future__ import annotations

import operator
from dataclasses import dataclass
from functools import cache, cached_property, lru_cache, reduce
from typing import NamedTuple

from proxim.formula.functions import minimum, sqrt, where
from proxim.formula.graph import (
    BOTH_SIDES,
    FALSE,
    REDUCTIONS,
    TRUE,
    X_SIDE,
    Y_SIDE,
    Expr,
    X,
    Y,
    column,
    node,
    number,
    rewrite,
    scalar,
    substitute,
    swap_sides,
    walk,
)
from proxim.formula.hoisting import Hoisted, hoist, passes
from proxim.formula.lowering import WIDTH, Plan

LONGEST_RUN = 8192
"""The most terms that can be added one after another and stay within the accuracy rule."""

ZERO, ONE = number(0), number(1)
SHARED = (X != 0) & (Y != 0)
"""The mask of a sum over the columns that both rows store."""
UNSEEN = column("unseen")
"""1 in the columns that the reference lacks. Such a column exists for a pair only if one of its rows stores it."""

_SIZE = node("total", ONE, ONE, TRUE)
_LENGTH = node("total", ONE, ONE, X != 0)
_MOST_PARTS = 16


class Product(NamedTuple):
    """A shared sum Σ weight · u · v, where u comes from the row of X and v from the row of Y."""

    weight: Expr
    u: Expr
    v: Expr


@dataclass(frozen=True, eq=False)
class SparsePlan:
    """`pair` is `hoisted` with its careful form. Without `sums`, only a merge join can compute it."""

    pair: Plan
    hoisted: Hoisted
    sums: tuple[Expr, ...] | None
    product: Product | None
    """Given when there is one sum, it is a dot product, and only rounding can put the value in doubt."""

    @cached_property
    def merge_passes(self) -> int:
        return max(1, len(passes([self.pair.value])))


@lru_cache(maxsize=256)
def sparse_plan(plan: Plan, counts_only: bool, has_unseen: bool, long_rows: bool) -> SparsePlan:
    """`counts_only` says that all sums are whole numbers, `has_unseen` that some columns are UNSEEN, and `long_rows`
    that a row of Y stores more than LONGEST_RUN entries."""
    value, doubtful = _in_sparse_terms(plan.value), _in_sparse_terms(plan.doubtful)
    careful = value if plan.careful is None else _in_sparse_terms(plan.careful)
    widens = has_unseen and _needs_the_width(value)
    if has_unseen:
        # A row's hoisted values know nothing of the further columns that the other row brings.
        brings_more = node("total", UNSEEN, ONE, X != 0) > 0
        doubtful |= swap_sides(brings_more) | (brings_more if widens else FALSE)

    def as_plan(*roots: Expr) -> Plan:
        first, second = (_with_whole_weights(root, has_unseen) for root in roots)
        return Plan(first, second, None, plan.setting)

    splitter = _Splitter(value, doubtful)
    try:
        hoisted = hoist(as_plan(*splitter.split(counts_only, long_rows)))
    except _InseparableError:
        hoisted, sums, product = hoist(as_plan(value, doubtful), store_planes=False), None, None
    else:
        sums = tuple(each for group in passes([hoisted.value, hoisted.doubtful]) for each in group)
        product = next(iter(splitter.shared.values())) if len(sums) == 1 and not widens else None
    pair = Plan(hoisted.value, hoisted.doubtful, None if hoisted.doubtful is FALSE else careful, plan.setting)
    return SparsePlan(pair, hoisted, sums, product)


def weight_and_term(total: Expr) -> tuple[Expr, Expr]:
    """A sum's factor that varies by column alone, and the rest of its term, mask included."""
    first, second, mask = total.args
    weight, term = (first, second) if first.op == "column" else (ONE, first * second)
    return weight, where(mask, term, 0)


def weighted_total(weight: Expr, term: Expr, mask: Expr = TRUE) -> Expr:
    product = weight * term
    return node("total", *(product.args if product.op == "mul" else (product, ONE)), mask)


def _in_sparse_terms(root: Expr) -> Expr:
    """Count the columns per pair, and leave a sum no dependence on the column other than its weight."""
    presence = column("presence")

    def rule(expr: Expr) -> Expr:
        if expr.op == "total" and any(part is presence for part in walk(expr)):
            term = weight_and_term(expr)[1]
            always, if_present = (substitute(term, {presence: number(flag)}) for flag in (0, 1))
            return weighted_total(column("always"), always) + weighted_total(column("if_present"), if_present)
        return _SIZE if expr is WIDTH else expr

    return rewrite(root, rule)


def _with_whole_weights(root: Expr, has_unseen: bool) -> Expr:
    """Take the sum of all weights from the call. Added up around each row's entries, its last bit would vary by row."""

    def rule(expr: Expr) -> Expr:
        if expr.op != "total" or expr.sides or expr.args[0].op != "column":
            return expr
        weight, term = weight_and_term(expr)
        further = weighted_total(UNSEEN, ONE) if has_unseen and weight.detail != "if_present" else ZERO
        return term * (scalar(weight.detail + ".sum") + further)

    return rewrite(root, rule)


def _needs_the_width(value: Expr) -> bool:
    """Whether what is hoisted from a row of Y depends on the number of its zeros."""
    return any(
        part.op in REDUCTIONS and not _is_zero(_at_zero(_term(part), BOTH_SIDES, []))
        for expr in walk(value)
        if expr.sides == Y_SIDE
        for part in walk(expr)
    )


def _term(reduction: Expr) -> Expr:
    return weight_and_term(reduction)[1] if reduction.op == "total" else reduction.args[0]


class _InseparableError(Exception):
    """The formula's sums cannot be put together from each row's own totals."""


class _Splitter:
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
            raise _InseparableError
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
        raise _InseparableError
    grouped: dict[Expr, Expr] = {}
    for part, factor in found:
        grouped[part] = grouped.get(part, ZERO) + factor
    if len(grouped) > _MOST_PARTS:
        raise _InseparableError
    return grouped
