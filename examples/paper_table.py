"""A paper's table: six methods, with C and the kernel width tuned, on a fixed test set."""

import cvxpy as cp
from sklearn.datasets import load_digits
from sklearn.model_selection import train_test_split
from sklearn.svm import SVC

import simplexcvx as sx


def squared_sc(scores, own):
    m = 1 / (own.shape[1] - 1)
    return cp.sum(cp.multiply(~own, cp.square(cp.pos(scores + m))), axis=1)


def main(rows=500, Cs=(1, 10, 100), gammas=(0.03, 0.1, 0.3, 1)):
    X, y = load_digits(return_X_y=True)
    X, X_test, y, y_test = train_test_split(X / 16, y, train_size=rows, stratify=y, random_state=0)
    methods = {name: name for name in ("sc", "sh-reduced", "sh-relaxed", "ww")}
    methods |= {"squared sc": squared_sc, "SVC": SVC()}
    return sx.study(X, y, formulations=methods, Cs=Cs, gammas=gammas, test=(X_test, y_test))


if __name__ == "__main__":
    result = main()
    print(result, result.to_latex(), sep="\n\n")
