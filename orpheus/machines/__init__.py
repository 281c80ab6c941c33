"""Where work runs: this machine or a cluster, and what tells their kinds apart."""
