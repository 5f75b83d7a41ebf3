"""The methods for a sparse penalty. They work on a set of features, which grows as needed."""
