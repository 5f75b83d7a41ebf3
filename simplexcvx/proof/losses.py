"""The losses that can be proved, in exact rationals.

The loss of a row is a sum of terms, and each term is  weight · max(0, its pieces).  A piece is the
affine function  t − ⟨d, S⟩  of the row's scores S. A term without a weight is a hard constraint:
its piece may not be positive.
"""

from fractions import Fraction
from typing import NamedTuple

import numpy as np

from ..basics.coding import Array


class Piece(NamedTuple):
    t: Fraction
    d: Array  # T integers


class MaxTerm(NamedTuple):
    weight: Fraction | None
    pieces: list[Piece]


def terms(loss: str, hull: str | None, nu: float, y: int, T: int) -> list[MaxTerm]:
    """Those of a row of class y. `hull` is None, "full", "reduced", or "soft" at the cost nu."""
    e, one, m = np.eye(T, dtype=int), Fraction(1), Fraction(1, T - 1)
    others = [k for k in range(T) if k != y]
    own = Piece(one, e[y])  # 1 − S_y
    cone = [Piece(m, -e[k]) for k in others]  # m + S_k
    absolute = [Piece(one, -e[k]) for k in others]  # 1 + S_k
    relative = [Piece(one, e[y] - e[k]) for k in others]  # 1 − S_y + S_k
    faces = [Piece(-m, e[k]) for k in (range(T) if hull == "full" else others)]  # −m − S_k

    def summed(weight: Fraction | None, pieces: list[Piece]) -> list[MaxTerm]:
        return [MaxTerm(weight, [piece]) for piece in pieces]

    table = {
        "sc": summed(one, cone),
        "sh": summed(one, [own]),
        "ww": summed(one, relative),
        "cs": [MaxTerm(one, relative)],
        "amo": [MaxTerm(one, cone)],
        "ats": summed(one, [own, *absolute]),
        "atm": [MaxTerm(one, [own, *absolute])],
        "reinforced": summed(one / 2, [own, *cone]),
    }
    return table[loss] + (summed(Fraction(nu) if hull == "soft" else None, faces) if hull else [])
