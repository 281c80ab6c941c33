"""Real runs: the datasets that cost models are trained on, and the retest of a chosen set."""
