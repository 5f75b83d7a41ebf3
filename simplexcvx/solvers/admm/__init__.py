"""ADMM: the iteration is in `admm`, and its control in `schedule`, `penalty` and `shrinking`."""
