"""A piecewise linear or quadratic loss, read from its CVXPY expression into the terms of a dual."""
