"""Splitting a plan into what is computed once per row and the passes that each pair still needs."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass
from functools import lru_cache

from proxim.formula.graph import BOTH_SIDES, REDUCTIONS, X_SIDE, Y_SIDE, Expr, cell, node, swap_sides, walk
from proxim.formula.lowering import Plan

# Cheaper work on one row is shared by a whole register block, which costs less than storing it.
_WORTH_STORING = REDUCTIONS | {"div", "sqrt", "exp", "log_normal", "tabled_log", "tabled_power", "atan", "sinpi"}


@dataclass(frozen=True, eq=False)
class Hoisted:
    """A plan whose leaves `cell(side, "plane<n>")` and `row(side, n)` stand for `planes[n]` and `scalars[n]`.

    Those are written in terms of X, and serve either side.
    """

    value: Expr
    doubtful: Expr
    planes: tuple[Expr, ...]
    scalars: tuple[Expr, ...]


@lru_cache(maxsize=256)
def hoist(plan: Plan, store_planes: bool = True) -> Hoisted:
    """Move the work that depends on one row alone out of the loop over pairs."""
    planes: dict[Expr, int] = {}
    scalars: dict[Expr, int] = {}
    done: dict[Expr, Expr] = {}

    def visit(expr: Expr) -> Expr:
        if expr not in done:
            if expr.sides == BOTH_SIDES or not _stored(expr) or (expr.per_column and not store_planes):
                done[expr] = node(expr.op, *map(visit, expr.args), detail=expr.detail)
            else:
                side = expr.sides or X_SIDE
                own = swap_sides(expr) if side == Y_SIDE else expr
                if expr.per_column:
                    done[expr] = cell(side, f"plane{planes.setdefault(own, len(planes))}")
                else:
                    done[expr] = node("row", detail=(side, scalars.setdefault(own, len(scalars))))
        return done[expr]

    return Hoisted(visit(plan.value), visit(plan.doubtful), tuple(planes), tuple(scalars))


def _stored(expr: Expr) -> bool:
    if expr.is_condition or (not expr.sides and expr.op not in REDUCTIONS):
        return False
    return any(part.op in _WORTH_STORING or part.op == "item" for part in walk(expr))


def passes(roots: Iterable[Expr]) -> list[list[Expr]]:
    """The reductions, grouped so that each group needs only earlier ones and takes one pass over the columns."""
    depth: dict[Expr, int] = {}
    groups: list[list[Expr]] = []
    for expr in walk(*roots):
        depth[expr] = max((depth[arg] for arg in expr.args), default=0)
        if expr.op in REDUCTIONS:
            if depth[expr] == len(groups):
                groups.append([])
            groups[depth[expr]].append(expr)
            depth[expr] += 1
    return groups


def loop_parts(reductions: Iterable[Expr]) -> tuple[list[Expr], list[Expr]]:
    """What a pass computes for every column, and the values that it uses unchanged throughout."""
    varying: dict[Expr, None] = {}
    invariant: dict[Expr, None] = {}
    pending = [arg for reduction in reductions for arg in reduction.args]
    while pending:
        expr = pending.pop()
        if not expr.per_column:
            invariant[expr] = None
        elif expr not in varying:
            varying[expr] = None
            pending += expr.args
    return list(varying), list(invariant)
