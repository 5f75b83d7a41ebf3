"""Losses as CVXPY functions: the named ones, and the reading and checks of a user's."""
