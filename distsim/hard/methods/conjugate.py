"""Conjugate gradients and their relatives. Letters are those of Barrett et al. (1994)."""

from __future__ import annotations

from collections.abc import Iterator

from distsim.hard.methods.linear import first_residual, ratio
from distsim.hard.methods.problem import Problem, Vector


def cg(problem: Problem) -> Iterator[Vector]:
    x, r, floor = first_residual(problem)
    p, rho = r, problem.dot(r, r)
    while not rho <= floor:
        q = problem.apply(p)
        alpha = ratio(rho, problem.dot(p, q), "the curvature")
        x, r = x + p * alpha, r - q * alpha
        yield x
        before, rho = rho, problem.dot(r, r)
        p = r + p * (rho / before)


def bicg(problem: Problem) -> Iterator[Vector]:
    """N is its own transpose, so the iterates are those of `cg`, at twice the cost."""
    x, r, floor = first_residual(problem)
    p = shadow_r = shadow_p = r
    rho = problem.dot(r, r)
    while not problem.dot(r, r) <= floor:
        q = problem.apply(p)
        alpha = ratio(rho, problem.dot(shadow_p, q), "the curvature")
        x, r, shadow_r = x + p * alpha, r - q * alpha, shadow_r - problem.apply(shadow_p) * alpha
        yield x
        before, rho = rho, problem.dot(shadow_r, r)
        beta = ratio(rho, before, "the product of the two residuals")
        p, shadow_p = r + p * beta, shadow_r + shadow_p * beta


def cgs(problem: Problem) -> Iterator[Vector]:
    x, r, floor = first_residual(problem)
    p = u = shadow = r
    rho = problem.dot(r, r)
    while not problem.dot(r, r) <= floor:
        v = problem.apply(p)
        alpha = ratio(rho, problem.dot(shadow, v), "the curvature")
        q = u - v * alpha
        change = (u + q) * alpha
        x, r = x + change, r - problem.apply(change)
        yield x
        before, rho = rho, problem.dot(shadow, r)
        beta = ratio(rho, before, "the product of the two residuals")
        u = r + q * beta
        p = u + (q + p * beta) * beta


def bicgstab(problem: Problem) -> Iterator[Vector]:
    x, r, floor = first_residual(problem)
    p = shadow = r
    rho = problem.dot(r, r)
    while not problem.dot(r, r) <= floor:
        v = problem.apply(p)
        alpha = ratio(rho, problem.dot(shadow, v), "the curvature")
        x, s = x + p * alpha, r - v * alpha
        if problem.dot(s, s) <= floor:
            yield x
            return
        t = problem.apply(s)
        omega = ratio(problem.dot(t, s), problem.dot(t, t), "the stabilising direction")
        x, r = x + s * omega, s - t * omega
        yield x
        before, rho = rho, problem.dot(shadow, r)
        beta = ratio(rho, before, "the product of the two residuals")
        p = r + (p - v * omega) * (beta * ratio(alpha, omega, "the stabilising step"))
