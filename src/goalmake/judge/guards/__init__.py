"""Guards: what an attempt may not change. docs/guards.md gives the rules and their limits."""

from goalmake.judge.guards.guards import Guards
from goalmake.judge.guards.policy import Policy, Violation

__all__ = ["Guards", "Policy", "Violation"]
