"""From a solver's candidates to a solution: the driver, and the points that it starts from."""
