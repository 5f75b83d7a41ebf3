"""The loop that runs the solvers, checks their candidates, and decides when to stop."""
