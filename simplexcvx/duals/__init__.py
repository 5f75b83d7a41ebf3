"""A formulation's dual, in the forms that the fast solvers work on."""
