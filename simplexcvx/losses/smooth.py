"""Whether a loss is differentiable, so that Newton's method can take its tape.

The only kinks are those of maxima, and of a norm at 0. The maximum of two terms has its kink at a
known level if one term is a constant, or if each is the other's negative. A power of a hinge hides
that kink if its own argument is at most 0 there.
"""

import numpy as np

from ..basics.coding import Array
from . import atoms
from .tape import MASKED, Affine, Tape, Unreadable


def require_smooth(tape: Tape) -> None:
    kinked, level = np.zeros(tape.size, dtype=bool), np.zeros(tape.size)
    for atom, argument, places in tape.operations:
        n_terms = np.diff(argument.A.indptr).reshape(argument.c.shape)
        if (meets_kink := argument.sizes @ kinked > 0).any():
            hides = isinstance(atom, atoms.PowerOfHinge | atoms.HuberOfHinge)
            hidden = (n_terms == 1) & (argument(level) <= 0)
            if not (hides and hidden.ravel()[meets_kink].all()):
                raise Unreadable("has a kink")
        is_lifted = ((n_terms == 0) & (argument.c > 0)).any(axis=0)
        if isinstance(atom, atoms.NormOfHinges) and not is_lifted.all():
            raise Unreadable("has a kink")
        if isinstance(atom, atoms.Maximum):
            kinked[places], level[places] = True, _level_of_kink(argument, n_terms)
    if kinked[tape.total.A.indices].any():
        raise Unreadable("has a kink")
    if tape.at(np.zeros(tape.shape), np.ones(tape.shape[0])).value == np.inf:
        raise Unreadable("is not differentiable at f = 0")


def _level_of_kink(argument: Affine, n_terms: Array) -> Array:
    """For each maximum, its value at its kink."""
    c, m = argument.c, argument.c.shape[1]
    if len(c) == 2 and (n_terms == 0).any(axis=0).all():
        # Two constants have no kink at all.
        return np.where(n_terms.any(axis=0), (c * (n_terms == 0)).sum(axis=0), MASKED)
    if len(c) == 2 and not (argument.A[:m] + argument.A[m:]).count_nonzero():
        return c.mean(axis=0)
    raise Unreadable("has a kink")
