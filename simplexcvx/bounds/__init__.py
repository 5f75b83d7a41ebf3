"""The two bounds of the certificate. They share no formula with the duals that the solvers use."""
