"""What can be done with a formulation: solve it, certify a point, measure residuals, export it."""
