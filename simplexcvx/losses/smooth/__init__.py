"""A differentiable loss, read from CVXPY into values, gradients and Hessian products."""
