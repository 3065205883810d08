"""A plan for sparse rows: its sums split where they can be, and the columns that the reference lacks allowed for."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property, lru_cache

from proxim.engine.sparse.splitting import (
    ONE,
    ZERO,
    InseparableError,
    Product,
    Splitter,
    vanishes_at_zero,
    weight_and_term,
    weighted_total,
)
from proxim.formula.graph import (
    FALSE,
    REDUCTIONS,
    TRUE,
    Y_SIDE,
    Expr,
    X,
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

UNSEEN = column("unseen")
"""1 in the columns that the reference lacks. Such a column exists for a pair only if one of its rows stores it."""
_SIZE = node("total", ONE, ONE, TRUE)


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

    splitter = Splitter(value, doubtful)
    try:
        hoisted = hoist(as_plan(*splitter.split(counts_only, long_rows)))
    except InseparableError:
        hoisted, sums, product = hoist(as_plan(value, doubtful), store_planes=False), None, None
    else:
        sums = tuple(each for group in passes([hoisted.value, hoisted.doubtful]) for each in group)
        product = next(iter(splitter.shared.values())) if len(sums) == 1 and not widens else None
    pair = Plan(hoisted.value, hoisted.doubtful, None if hoisted.doubtful is FALSE else careful, plan.setting)
    return SparsePlan(pair, hoisted, sums, product)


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
        part.op in REDUCTIONS and not vanishes_at_zero(part)
        for expr in walk(value)
        if expr.sides == Y_SIDE
        for part in walk(expr)
    )
