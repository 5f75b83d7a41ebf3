"""One formulation per file: its primal, its dual, and its bounds."""
