"""A few numbers that tell one problem's data from another's, so that `compare` can.

They are sums and not hashes, so that the same data give the same numbers, dense or sparse.
"""

import re
import zlib
from typing import Any

import numpy as np
from scipy import sparse

# A solution's fingerprint has four numbers for the data, and then those of a user's expressions.
OF_DATA, OF_USER = slice(4), slice(4, None)


def of_array(values: Any) -> float:
    values = values if sparse.issparse(values) else np.atleast_1d(values)
    for _ in range(values.ndim):
        values = values @ np.random.default_rng(values.ndim).random(values.shape[-1])
    return float(values)


def by_column(X: Any) -> Any:
    """A number of size 1 for each feature, so that a large one cannot hide the others."""
    shares = np.random.default_rng(0).random(X.shape[0])
    return 2 + (shares @ X) / np.maximum(shares[::-1] @ abs(X), 1e-300)


def of_expressions(*expressions: Any) -> tuple[float, ...]:
    """Of CVXPY expressions or constraints: their text, and the constants that it abridges."""
    text = re.sub(r"(var|param)\d+", r"\1", " ".join(map(str, expressions)))
    leaves = [leaf for each in expressions for leaf in (*each.constants(), *each.parameters())]
    with np.errstate(all="ignore"):
        sums = np.nan_to_num(
            [of_array(leaf.value) for leaf in leaves if leaf.value is not None], posinf=1, neginf=-1
        )
    return float(zlib.crc32(text.encode()) % 10**8), of_array(np.append(sums, 1))


def match(one: tuple[float, ...], other: tuple[float, ...]) -> bool:
    return len(one) == len(other) and bool(np.allclose(one, other, rtol=1e-10, atol=0))
