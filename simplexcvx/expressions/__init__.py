"""The CVXPY expressions that users write: how they are checked, copied and restated."""
