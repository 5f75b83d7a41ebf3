"""Read a CVXPY expression of the scores of all rows into a `Tape`.

Each atom that is not affine is replaced by a new variable. What is left between them is affine, and
CVXPY's `grad` gives its matrix.
"""

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import cvxpy as cp
import numpy as np
from scipy import sparse, special

from ...basics.checks import dense
from ...basics.coding import Array, centre
from ...expressions.atoms import name_of, shown
from ..pieces.terms import Unreadable
from . import atoms
from .tape import Affine, Step, Tape

#: By `name_of`: the atoms that apply to their one argument as it stands.
PLAIN: dict[str, atoms.Atom] = {
    "exp": atoms.Exp(),
    "logistic": atoms.Logistic(),
    "log": atoms.Log(),
    "entr": atoms.Entropy(),
    "log_sum_exp": atoms.LogSumExp(),
}


def read(loss: cp.Expression, scores: cp.Variable) -> Tape:
    """Entry i of `loss` may depend on row i of `scores` alone."""
    if loss.parameters() or [each.id for each in loss.variables()] != [scores.id]:
        raise Unreadable("has variables or parameters of its own")
    try:
        tape = _Reader(scores).tape(loss)
    except (Unreadable, MemoryError):
        raise
    except Exception as error:  # CVXPY's atoms take more arguments with every release
        raise Unreadable(f"uses CVXPY in a way that we cannot read ({error})") from error
    ones = np.ones(len(tape.total.c))
    if tape.at(np.zeros(scores.shape), ones).value == np.inf:
        raise Unreadable("is not differentiable at f = 0")
    _check(tape, loss, scores)
    return tape


def _check(tape: Tape, loss: cp.Expression, scores: cp.Variable) -> None:
    """Raise `Unreadable` unless the tape gives the loss's values at seeded scores."""
    scores.value = centre(1e-2 * np.random.default_rng(0).normal(size=scores.shape))
    with np.errstate(all="ignore"):
        ours, worst = tape.values(scores.value, np.full((scores.shape[0], 1), 1e-12))
        if (np.abs(ours - loss.value) > worst - ours + 1e-12).any():
            raise Unreadable("does not have the values that we read from it")


class _Recorded(NamedTuple):
    atom: atoms.Atom
    arguments: list[cp.Expression]
    entries: Array  # for each value, a column with its inputs' places among the arguments' entries


class _Reader:
    def __init__(self, scores: cp.Variable):
        self._variables = [scores]
        self._recorded: list[_Recorded] = []
        self._flat: dict[int, tuple[cp.Expression, cp.Expression]] = {}

    def tape(self, loss: cp.Expression) -> Tape:
        """Working backwards, it drops the values that a mask removes, and finds each one's row."""
        flat, (n, T) = self._flatten(loss), self._variables[0].shape
        for variable in self._variables:
            variable.value = np.zeros(variable.shape)
        ends = np.cumsum([each.size for each in self._variables])
        row_of, kinked = np.full(ends[-1], -1), np.zeros(ends[-1], dtype=bool)
        row_of[: n * T] = np.tile(np.arange(n), T)
        for recorded, start, end in zip(self._recorded, ends, ends[1:]):
            kinked[start:end] = isinstance(recorded.atom, atoms.Hinge)

        def claim(affine: Affine, rows: Array, smooths: bool) -> None:
            used, counts = affine.A.indices, np.diff(affine.A.indptr)
            rows = np.repeat(rows, counts)
            row_of[used] = np.where(row_of[used] < 0, rows, row_of[used])
            if (row_of[used] != rows).any():
                raise Unreadable("mixes the scores of different rows")
            alone = np.repeat(smooths & (counts == 1) & (affine.c.ravel() == 0), counts)
            if (kinked[used] & ~alone).any():
                raise Unreadable("has a kink")

        steps: list[Step] = []
        claim(total := self._affine([flat]), np.arange(n), smooths=False)
        for (atom, arguments, entries), start, end in zip(
            self._recorded[::-1], ends[-2::-1], ends[::-1]
        ):
            live, whole = np.flatnonzero(row_of[start:end] >= 0), self._affine(arguments)
            _require_smooth(atom, whole, entries, live)
            entries = entries[:, live]
            argument = Affine(whole.A[entries.ravel()], whole.c[entries])
            smooths = isinstance(atom, atoms.PowerOfHinge | atoms.HuberOfHinge | atoms.Hinge)
            claim(argument, np.tile(row_of[start + live], len(entries)), smooths)
            steps.insert(
                0,
                Step(
                    atom, argument, start + live if len(live) < end - start else slice(start, end)
                ),
            )
        return Tape((n, T), int(ends[-1]), steps, total)

    def _flatten(self, e: Any) -> Any:
        if e.is_constant() or not e.args:
            return e
        if id(e) not in self._flat:
            self._flat[id(e)] = e, self._replace(e)  # `e` is kept, so that its id is not reused
        return self._flat[id(e)][1]

    def _replace(self, e: Any) -> cp.Expression:
        name, x = name_of(e), e.args[0]
        if e.is_atom_affine():
            return e.copy([self._flatten(each) for each in e.args])
        if name in PLAIN:
            return self._record(PLAIN[name], [x], e.shape, getattr(e, "axis", ()))
        if name == "power":
            return self._power(x, float(e.p.value))
        if name == "huber":
            return self._record(atoms.HuberOfHinge(float(e.M.value)), _sides(x), e.shape)
        if name == "pnorm" and e.p == 2:
            return self._record(atoms.NormOfHinges(), _sides(x), e.shape, e.axis)
        if name == "abs":
            return self._record(atoms.Hinge(), [x, -x], e.shape)
        varying = [each for each in e.args if not each.is_constant()]
        if name in ("maximum", "minimum") and len(e.args) == 2 and len(varying) == 1:
            sign, level = 1 if name == "maximum" else -1, e.args[varying[0] is x]
            return level + sign * self._record(
                atoms.Hinge(), [sign * (varying[0] - level)], e.shape
            )
        if name in REWRITTEN and len(varying) == 1:
            return self._flatten(REWRITTEN[name](e, *e.args))
        raise Unreadable(f"uses the atom {shown(e)}")

    def _power(self, x: Any, p: float) -> cp.Expression:
        if p == 1:
            return self._flatten(x)
        if p < 1:
            return self._record(atoms.Root(p), [x], x.shape)
        if p == 2 and name_of(x) == "pnorm" and x.p == 2:
            return self._flatten(_sum_of_squares(x, x.args[0]))
        # CVXPY takes any other power of a negative number to be infinite, which is a constraint.
        if not (x.is_nonneg() or np.log2(p) % 1 == 0):
            raise Unreadable(f"has a power {p:g} of what may be negative")
        return self._record(atoms.PowerOfHinge(p), _sides(x), x.shape)

    def _record(
        self, atom: atoms.Atom, arguments: Sequence[Any], shape: Any, axis: Any = ()
    ) -> cp.Variable:
        """An atom reduces along `axis`, and over its arguments."""
        arguments, entries, first = [self._flatten(each) for each in arguments], [], 0
        for each in arguments:
            places = first + np.arange(each.size).reshape(each.shape, order="F")
            if axis == ():
                places = np.broadcast_to(places, shape)[None]
            else:
                places = places.ravel() if axis is None else np.moveaxis(places, axis, 0)
            entries.append(places.reshape(len(places), -1, order="F"))
            first += each.size
        self._recorded.append(_Recorded(atom, arguments, np.vstack(entries)))
        self._variables.append(cp.Variable(shape))
        return self._variables[-1]

    def _affine(self, expressions: list[cp.Expression]) -> Affine:
        """All their entries, as a function of all the variables, which are 0 at present."""

        def block(e: cp.Expression, slopes: dict[Any, Any], x: cp.Variable) -> Any:
            shape = x.size, e.size
            return sparse.csr_array(slopes[x].reshape(shape) if x in slopes else shape).T

        slopes = [e.grad for e in expressions]
        blocks = [
            [block(e, each, x) for x in self._variables] for e, each in zip(expressions, slopes)
        ]
        A = sparse.block_array(blocks, format="csr")
        A.eliminate_zeros()
        c = np.concatenate([np.ravel(dense(e.value), order="F") for e in expressions])
        return Affine(A, np.maximum(c, -1e300))  # log(0) is a usual way to mask a class


def _require_smooth(atom: atoms.Atom, inputs: Affine, entries: Array, live: Array) -> None:
    constant = (np.diff(inputs.A.indptr) == 0)[entries]
    # CVXPY keeps the domain of a value that a mask removes, and that domain is a constraint.
    has_domain = isinstance(atom, atoms.Log | atoms.Root | atoms.Entropy)
    if has_domain and not np.delete(constant, live, axis=1).all():
        raise Unreadable("masks a logarithm or a root, whose domain remains as a constraint")
    lifted = (constant & (inputs.c[entries] > 0)).any(axis=0)[live]
    if isinstance(atom, atoms.NormOfHinges) and not lifted.all():
        raise Unreadable("has a kink")


def _sides(x: cp.Expression) -> list[cp.Expression]:
    """The arguments whose hinges make up an even function of x."""
    return [x] if x.is_nonneg() else [-x] if x.is_nonpos() else [x, -x]


def _sum_of_squares(atom: Any, x: cp.Expression) -> cp.Expression:
    axes = {"axis": getattr(atom, "axis", None), "keepdims": getattr(atom, "keepdims", False)}
    return cp.sum(cp.square(x), **axes)


def _relative_entropy(_: Any, x: Any, y: Any) -> cp.Expression:
    if x.is_constant():
        return special.xlogy(x.value, x.value) - cp.multiply(x, cp.log(y))
    return -cp.entr(x) - cp.multiply(x, np.log(y.value))


#: The atoms that are others in disguise, if all their arguments but one are constant.
REWRITTEN: dict[str, Callable[..., cp.Expression]] = {
    "log1p": lambda _, x: cp.log(1 + x),
    "quad_over_lin": lambda atom, x, y: _sum_of_squares(atom, x) / y,
    "rel_entr": _relative_entropy,
    "kl_div": lambda atom, x, y: _relative_entropy(atom, x, y) - x + y,
}
