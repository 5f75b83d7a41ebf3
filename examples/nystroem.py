"""Too many rows for a kernel matrix: approximate the kernel, and solve the linear problem."""

from sklearn.datasets import make_blobs
from sklearn.kernel_approximation import Nystroem
from sklearn.pipeline import make_pipeline

import simplexcvx as sx


def main(n=100_000):
    X, y = make_blobs(n + 2000, centers=9, cluster_std=0.6, random_state=0)
    y %= 3  # three blobs to a class, so that no linear rule will do
    model = make_pipeline(
        Nystroem(gamma=0.2, n_components=60, random_state=0), sx.SimplexSVC(kernel="linear")
    )
    accuracy = model.fit(X[:n], y[:n]).score(X[n:], y[n:])
    print(f"The kernel matrix would take {8 * n**2 / 1e9:.0f} GB.")
    print(f"{model[-1].solution_}\nTest accuracy {accuracy:.3f}")
    return model[-1].solution_, accuracy


if __name__ == "__main__":
    main()
