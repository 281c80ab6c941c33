"""The cheapest parameter sets that are secure and correct."""

from orpheus.search.branch_and_bound import best_sets
from orpheus.search.problem import Problem, Space

__all__ = ["Problem", "Space", "best_sets"]
