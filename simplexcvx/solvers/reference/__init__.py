"""The reference route: CVXPY's solvers on the programs that the papers state."""
