"""How long a circuit takes on a machine."""

from orpheus.cost.model import CostModel, OperationCount, Pricing, load_cost_model

__all__ = ["CostModel", "OperationCount", "Pricing", "load_cost_model"]
