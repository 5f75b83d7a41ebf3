"""A paper's table: six methods, with C and the kernel width tuned, on repeated training samples."""

import cvxpy as cp
from sklearn.datasets import load_digits
from sklearn.svm import SVC

import simplexcvx as sx


def squared_sc(scores, own):
    m = 1 / (own.shape[1] - 1)
    return cp.sum(cp.multiply(~own, cp.square(cp.pos(scores + m))), axis=1)


def main(rows=100, repeats=10, Cs=(1, 10, 100), gammas=(0.1, 0.3, 1)):
    X, y = load_digits(return_X_y=True)
    methods = {name: name for name in ("sc", "sh-reduced", "sh-relaxed", "ww")}
    methods |= {"squared sc": squared_sc, "SVC": SVC()}
    protocol = {"train_size": rows, "repeats": repeats, "against": "SVC"}
    return sx.study(X / 16, y, formulations=methods, Cs=Cs, gammas=gammas, **protocol)


if __name__ == "__main__":
    result = main()
    print(result, result.to_latex(), sep="\n\n")
