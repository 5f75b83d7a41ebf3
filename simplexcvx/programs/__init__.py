"""The CVXPY side of a formulation: f as variables, and programs with named parts."""
