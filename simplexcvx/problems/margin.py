"""A multiclass SVM for any convex loss of a row's scores."""

from collections.abc import Callable
from typing import Any, Self

import cvxpy as cp
import numpy as np
from scipy import sparse

from ..basics import checks, fingerprint, rounding
from ..basics.coding import Array, centre
from ..bounds import tangents
from ..bounds.objectives import DualPoint, Trial
from ..certificate import Bounds, Candidate, DualBound, Model
from ..data.data import Data
from ..duals import balance_proof
from ..duals.balance import balanced
from ..duals.piece_dual import PieceDual
from ..losses import named
from ..losses.columns import require_stable_columns, with_classes
from ..losses.pieces.loss import Loss
from ..losses.pieces.terms import Unreadable
from ..losses.smooth import reader as smooth
from ..losses.smooth.tape import Tape
from ..programs import standard_form
from ..programs.formula import Formula
from ..programs.function import DualFunction, PrimalFunction
from ..programs.program import DualProgram
from ..programs.statement import Dual, Primal
from ..solution import LogisticSolution, Solution
from ..solvers.request import Structure
from .base import Problem


class MarginProblem(Problem):
    """Minimise ½‖f‖² + Σ_i C_i·loss_i, for a loss that you write in CVXPY.

    A piecewise linear or quadratic loss is read into its dual, and is then solved by the fast
    methods. So is a differentiable loss, by Newton's method. Any other convex loss is solved by
    CVXPY. Every kind is certified.

    :param loss: ``"ww"``, ``"cs"``, ``"amo"``, ``"ats"``, ``"atm"``, ``"reinforced"``,
        ``"logistic"``, or a function of (`scores`, `own`) that returns one loss per row. `scores`
        is n×T, and `own` marks each row's class. Their columns are the sorted labels, which
        the function also gets if it names the argument `classes`. Its arrays are copied when the
        problem is built.
    :param constraint: None, or the hull of SH-SVM: ``"full"`` or ``"reduced"``.

    The other arguments are those of `SCProblem`. A solution's `slack` is the loss of each row. Its
    `alpha` is n×T with centred rows, such that f = Σ_i k(·, x_i) Σ_y alpha_iy c_y.
    """

    def __init__(
        self,
        X: Any,
        y: Any,
        *,
        loss: str | Callable[..., Any],
        constraint: str | None = None,
        C: float = 1.0,
        kernel: Any = "rbf",
        gamma: float | str = "scale",
        degree: int = 3,
        coef0: float = 0.0,
        fit_intercept: bool = False,
        sample_weight: Any = None,
    ):
        checks.choice("constraint", constraint, named.CONSTRAINTS)
        if not callable(loss):
            checks.choice("loss", loss, named.MARGIN)
        self._begin(C, Data(X, y, kernel, gamma, degree, coef0, fit_intercept, sample_weight))
        data, is_named = self._data, isinstance(loss, str)
        self.formulation = "-".join(filter(None, [str(loss) if is_named else "margin", constraint]))
        self._name = loss if is_named else getattr(loss, "__name__", "custom")
        self._constraint, self._hull = constraint, named.hull(constraint, data.own)
        function = loss if callable(loss) else named.MARGIN[loss]
        if not is_named:
            self._users_losses = (function,)
            require_stable_columns(function, data, data.all_labels)
        function = with_classes(function, data.classes)
        try:
            self._loss = Loss.of(function, data.own)
        except ValueError as error:
            if data.absent.size:
                error.add_note(f"The loss gets only the {data.n:,} rows of positive weight.")
            raise

        # Our own losses treat all rows of a class alike, so one row of each is enough to check.
        one_each = np.eye(data.T, dtype=bool)
        checked = Loss.of(function, one_each) if is_named else self._loss
        self._read: PieceDual | Unreadable
        self._tape: Tape | None = None
        self._why_not_smooth = ""
        try:
            pieces = checked.pieces(function, named.hull(constraint, one_each))
            self._read = PieceDual(pieces, data, self._cost)
        except Unreadable as reason:
            self._read = reason
            self._tape, self._why_not_smooth = self._read_as_smooth()

    def _read_as_smooth(self) -> tuple[Tape | None, str]:
        stated, why = self._loss.stated, "has a hull"
        if not self._constraint:
            try:
                return smooth.read(stated.expression, stated.argument), ""
            except Unreadable as reason:
                why = reason.args[0]
        return None, f" Newton's method cannot take it, since it {why}."

    def _primal(self, f: PrimalFunction, C: cp.Parameter) -> Primal:
        """The primal for a loss of the scores:

        minimise    ½‖f‖² + C Σ_i w_i loss_i
        """
        w, loss = self._data.weights, self._loss.stated(f.scores)
        hull = {"hull": f.scores[self._hull] >= -self._data.m} if self._constraint else {}
        return Primal(
            loss=loss,
            minimise=lambda loss: f.squared_norm / 2 + C * (w @ loss),
            subject_to=hull,
            slack=loss,
            read_B=f.slopes,
        )

    def _dual(self, C: cp.Parameter) -> Dual:
        """The dual over the pieces that were read from the loss:

        maximise    C Σ_i w_i (t_0 + Σ_j u_ij t_j − ½‖Σ_j u_ij q_j‖²) − ½‖f‖²
        subject to  0 ≤ u_ij ≤ cap_j,   each group of pieces has a fixed Σ_j u_ij
        where       a_i = C w_i Σ_y (D_y + Σ_j u_ij D_jy) c_y
        where       piece j is t_j − Σ_y D_jy S_iy,   the affine part is t_0 − Σ_y D_y S_iy
        where       cap_j is the weight of piece j in the loss,   q_j is its curvature

        These are the `Pieces` of each row's class, and q is their `bend`.
        """
        dual, y, w = self._piece_dual, self._data.y, self._data.weights
        pieces, u = dual.pieces, cp.Variable(dual.t.shape, name="u")
        B = C * cp.multiply(w[:, None], pieces.D0[y] + _row_by_row(u, pieces.D[y]))
        f = DualFunction(self._data, B)
        gain = w @ pieces.t0[y] + cp.sum(cp.multiply(w[:, None] * dual.t, u))
        if pieces.bend.size:
            gain -= cp.sum_squares(_row_by_row(u, np.sqrt(w)[:, None, None] * pieces.bend[y])) / 2
        constraints = {"lower": u >= 0}
        if (capped := pieces.upper[y] < np.inf).any():
            constraints["upper"] = u[capped] <= pieces.upper[y][capped]
        if dual.totals.size:
            constraints["groups"] = u @ dual.sums == pieces.totals[y]
        return Dual(
            maximise=C * gain - f.squared_norm / 2,
            subject_to=constraints,
            alpha=B @ centre(np.eye(self._data.T)),
            f=f,
            read_variables=lambda: C.value * w[:, None] * u.value,
        )

    def _upper(self, f: Trial) -> Model:
        """The user's own expression, raised by what the pieces say that rounding can add."""
        if self._tape:
            loss, worst = self._tape.values(f.scores, f.error)
            return f.charged(self._cost * (loss if f.face_value else worst), slack=loss)
        f = f.inside(self._hull, self._data.m)
        pieces, y, loss = self._piece_dual.pieces, self._data.y, self._loss.stated.values(f.scores)
        worst = loss if f.face_value else np.maximum(loss, pieces.loss(f.scores, y, f.error))
        return f.charged(self._cost * worst, slack=loss)

    def _lower(self, B: Array) -> DualPoint:
        return self._dual_point(Candidate(B))

    def _dual_point(self, candidate: Candidate) -> DualPoint:
        if tape := self._tape:
            S = candidate.variables
            S = tangents.scores_of(tape, self._cost, candidate.B) if S is None else S
            return tangents.dual_point(tape, self._data, self._cost, S)
        dual, data = self._piece_dual, self._data
        pieces, variables = dual.pieces, dual.inside(dual.variables(candidate))
        moved, lost = 0.0, 0.0
        if data.fit_intercept:
            moved, lost = 0.0, np.inf
            if (near := balanced(dual, variables)) is not None:
                variables = near
                moved, lost = balance_proof.repair(dual, variables) or (moved, lost)
        curved = dual.by_class(variables, pieces.bend) ** 2 / (2 * dual.cost)
        gains = np.hstack([dual.t * variables, dual.cost * pieces.t0[data.y, None], -curved])
        B, infeasibility = (
            dual.B(variables),
            rounding.piece(variables.shape[1]) * dual.mass(variables) + moved,
        )
        # The gains' own rounding goes by their size, and the allowance of their sum covers it.
        return DualPoint(
            B, np.append(gains, -lost), (B, B), infeasibility, target=0.0, variables=variables
        )

    def _dual_violation(self, B: Array) -> float:
        """The variables are ours, so this is how far B is from any that feasible variables give."""
        given, kept = centre(B), centre(self._lower(B).B)
        return float(np.abs(given - kept).max() / (np.abs([given, kept]).max() or 1.0))

    def _fingerprint(self) -> tuple[float, ...]:
        return (
            fingerprint.of_expressions(self._loss.stated.expression) if self._users_losses else ()
        )

    def _formula(self, form: str) -> Formula:
        formula = super()._formula(form)
        if self._constraint and form == "primal":
            classes = "all y" if self._constraint == "full" else "y ≠ y_i"
            formula = formula.adding("subject to", f"S_iy ≥ −m for {classes}")
        if self._users_losses:
            return formula.adding("where", "loss_i is your function of the scores")
        return formula.adding("where", "".join(Formula.of(named.MARGIN[str(self._name)]).lines))

    def _provable(self) -> tuple[str, str | None, float] | None:
        is_hinge = not self._users_losses and self._name in named.HINGES
        return (str(self._name), self._constraint, 0.0) if is_hinge else None

    def _dual_size(self) -> int:
        return int((self._piece_dual.upper > 0).sum())

    def _standard_form(self, B: Array) -> standard_form.QuadraticProgram:
        variables = self._lower(B).variables
        assert variables is not None
        return standard_form.of_pieces(self._piece_dual, variables)

    def _structure(self) -> Structure:
        if isinstance(self._read, Unreadable):
            return Structure(
                self.formulation,
                quadratic=None,
                no_dual=f"{self._read}{self._why_not_smooth}",
                smooth=self._tape,
            )
        return Structure(self.formulation, self._read.box or self._read, quadratic=None)

    @property
    def _piece_dual(self) -> PieceDual:
        if isinstance(self._read, Unreadable):
            raise ValueError(f"{self._read} Solve its primal.")
        return self._read

    def _hopeless(self, bounds: Bounds) -> str | None:
        if bounds.lower_bound > -np.inf or not self._data.fit_intercept or self._tape:
            return None
        dual = self._piece_dual
        if balanced(dual, dual.variables(None)) is not None:
            return None
        return (
            "We found no dual point, so an intercept can lower this loss without end, or until it "
            "is huge. Bound the loss below, scale its slopes alike, or pass fit_intercept=False."
        )

    def _multipliers(self, dual_bound: DualBound) -> Array | None:
        if not self._constraint or dual_bound.variables is None:
            return None
        dual = self._piece_dual
        of_hull = dual.pieces.D * dual.hard_pieces[:, :, None]
        multipliers = self._data.pooled(dual.by_class(dual_bound.variables, of_hull))
        return np.where(self._hull, multipliers, np.nan)

    def _alpha(self, B: Array) -> Array:
        return centre(B)

    @property
    def _arguments(self) -> dict[str, Any]:
        return {"C": self._C, "loss": self._name, "constraint": self._constraint}

    def _with_C(self, C: Any) -> Self:
        other = super()._with_C(C)
        if isinstance(self._read, PieceDual):
            other._read = PieceDual(self._read.pieces, self._data, other._cost)
        return other

    def _solution(self, model: Model, **fields: Any) -> Solution:
        """The lower bound rests on the reading, so that is checked once more where it counts."""
        if "extended" not in fields["_arguments"] and isinstance(self._read, PieceDual):
            self._loss.check(self._read.pieces, model.scores)
        return (LogisticSolution if self.formulation == "logistic" else Solution)(**fields)

    def _solve(self, *arguments: Any, **options: Any) -> Solution:
        try:
            return super()._solve(*arguments, **options)
        except Unreadable as reason:
            if isinstance(options.get("program"), DualProgram):
                raise
            self._read = reason
        return super()._solve(*arguments, **options)


def _row_by_row(a: cp.Expression, matrices: Array) -> cp.Expression:
    """Row i of `a` times matrices[i]."""
    whole = sparse.block_diag([sparse.coo_array(matrix.T) for matrix in matrices], format="csr")
    whole.eliminate_zeros()
    return cp.reshape(whole @ cp.vec(a, order="C"), (len(matrices), matrices.shape[2]), order="C")
