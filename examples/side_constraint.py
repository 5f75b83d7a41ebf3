"""A variant: a side constraint makes a chosen point come out as a chosen class."""

from sklearn.datasets import load_iris

import simplexcvx as sx


def fit(X, y, point, label, lead=0.1):
    program = sx.SHProblem(X, y, constraint="reduced").primal(extra=[point])
    scores, wanted = program.scores_at([point])[0], program.classes == label
    return program.extend(constraints=[scores[wanted] >= scores[~wanted] + lead]).solve()


def main():
    iris = load_iris()
    X, y = iris.data, iris.target_names[iris.target]
    point = [6.0, 2.8, 4.6, 1.5]
    plain = sx.SHProblem(X, y, constraint="reduced").solve()
    constrained = fit(X, y, point, "virginica")
    print("Plain:      ", *plain.predict([point]))
    print("Constrained:", *constrained.predict([point]))
    print(f"{constrained.status}, with a gap of {constrained.gap:.1e}")
    return plain, constrained


if __name__ == "__main__":
    main()
