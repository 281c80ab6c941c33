//! The search's inner loop: one gadget for each key, for the least cost within every budget.

pub mod grid;
pub mod knapsack;
