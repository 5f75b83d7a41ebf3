"""What users call on every problem. Each job is done in `operations/`, on the `Statement`."""

from collections.abc import Iterable
from typing import Any

from ..basics import display
from ..basics.atomic import PathLike
from ..driver.limits import Limits
from ..operations import build, certify, export, kkt, solve, trace
from ..operations.outcome import announce
from ..programs import capacity
from ..proof import proof
from ..proof.proof import Proof
from ..solution import Solution
from ..statement import Statement
from .programs import DualProgram, PrimalProgram


class Problem:
    """What every problem offers. A problem holds checked data, and states one formulation."""

    def __init__(self, statement: Statement):
        self._statement = statement

    @property
    def formulation(self) -> str:
        return self._statement.name

    def __repr__(self) -> str:
        data, settings = self._statement.data, self._settings.items()
        arguments = (f"{name} = {display.brief(value, 'g')}" for name, value in settings)
        return (
            f"<{type(self).__name__} {self.formulation}: {data.n:,} rows, {data.T} classes, "
            f"{', '.join(arguments)}>"
        )

    def _repr_html_(self) -> str:
        data = self._statement.data
        fields = {
            "formulation": self.formulation,
            "rows": f"{data.n:,}",
            "classes": display.abridged(data.classes.tolist()),
        }
        return display.fields_as_html(type(self).__name__, fields | self._settings)

    def primal(self, *, extra: Any = None) -> PrimalProgram:
        """The primal as a CVXPY program. Nothing is solved yet.

        :param extra: points that join the basis of f, so that an extension can constrain f there.
            They have no loss. The solution's arrays run over the training rows and then these.
        """
        capacity.require_size(self._statement.data)
        statement = build.with_extra(self._final_statement(), extra)
        return PrimalProgram(statement, build.primal(statement))

    def dual(self) -> DualProgram:
        """The dual as a CVXPY program, if there is no sparse penalty. Nothing is solved yet."""
        capacity.require_size(self._statement.data, one_per_row=True)  # no dual is smaller
        statement = self._final_statement()
        return DualProgram(statement, build.dual(statement))

    def solve(
        self,
        solver: str = "auto",
        form: str | None = None,
        tol: float = 1e-6,
        max_iter: int | None = None,
        time_limit: float | None = None,
        warm_start: Solution | None = None,
        verbose: bool = False,
        solver_options: dict[str, Any] | None = None,
        *,
        polish: bool = True,
    ) -> Solution:
        """Solve until our own relative duality gap is at most `tol`.

        :param solver: ``"auto"``, a fast method, a solver that CVXPY has installed, or
            ``"reference"``. The reference tries CVXPY's solvers in turn until the gap meets
            ``tol``, and its answer is never polished.
        :param form: ``"primal"`` or ``"dual"``, for a CVXPY solver; None picks the better.
        :param max_iter: stop after this many iterations, with the best certified point so far.
        :param time_limit: the same, in seconds.
        :param warm_start: a solution on the same rows, for any C and any loss.
        :param verbose: show the gap on standard error as it falls.
        :param solver_options: passed to a named solver.
        :param polish: if a CVXPY solver falls short, let a method of ours finish. With False,
            the solver's point is made feasible and evaluated, and nothing else.
        """
        limits = {"tol": tol, "max_iter": max_iter, "time_limit": time_limit, "verbose": verbose}
        how = {"form": form, "solver_options": solver_options, "polish": polish}
        return announce(self._solve(solver, warm_start=warm_start, **how, **limits))

    def path(self, Cs: Iterable[float], solver: str = "auto", **options: Any) -> list[Solution]:
        """One solution for each C (μ for Scatter), in the order given.

        The kernel, its factorisation and the last solution are reused. The options are those of
        `solve`, and apply to each C.
        """
        return [announce(each) for each in solve.path(self._statement, Cs, solver, **options)]

    def certify(
        self, coef: Any = None, intercept: Any = None, tol: float = 1e-6, *, alpha: Any = None
    ) -> Solution:
        """Compute the gap of a model, a dual point, or both, from another solver.

        With both, nothing is solved. With one, the other comes from our own solver. It runs on
        the first call, and once more if a point is as accurate as its own.
        What is not feasible is repaired, and is then ``"infeasible"``.

        :param coef: laid out like `Solution.coef`. It is centred over the classes.
        :param alpha: with the shape and sign of this problem's `Solution.alpha`.
        """
        statement = self._final_statement(coef, intercept)
        return announce(certify.point(statement, (coef, intercept, alpha), tol))

    def trace(
        self,
        iterates: Iterable[dict[str, Any]],
        *,
        name: str = "yours",
        tol: float = 1e-6,
        max_iter: int | None = None,
        time_limit: float | None = None,
    ) -> Solution:
        """Run a solver of your own, certify each of its iterates, and return the best.

        It stops at `tol`, at a limit, or where the iterates end or diverge. The solution's
        `history` and `seconds`, and `time_limit` too, count the time inside the iterator alone.

        :param iterates: usually a generator. Each is a dict of `certify`'s arguments `coef`,
            `intercept` and `alpha`.
        :param name: becomes the solution's `solver`.
        """
        limits = Limits(tol, max_iter, time_limit)
        return announce(trace.trace(self._final_statement(), iterates, name, limits))

    def kkt(
        self,
        solution: Solution | None = None,
        *,
        coef: Any = None,
        intercept: Any = None,
        alpha: Any = None,
    ) -> dict[str, float]:
        """The relative residuals of the KKT conditions, at a solution or at arrays of your own.

        The keys are ``stationarity``, ``primal_feasibility``, ``dual_feasibility`` and
        ``complementarity``. All four are 0 at the optimum. The arrays are laid out as for
        `certify`, and are not repaired. A residual that needs an array that you left out is NaN.
        """
        coef, intercept, alpha = kkt.point_of(self._statement, solution, coef, intercept, alpha)
        return kkt.residuals(self._final_statement(coef, intercept), coef, intercept, alpha)

    def prove(self, digits: int = 30, *, verbose: bool = False) -> Proof:
        """Prove the optimum to this many digits, in ball arithmetic. It needs python-flint.

        The data, the weights, C and the kernel's parameters are taken as exact. If the digits are
        not reached, it warns and returns the bounds that it did prove.

        :param verbose: show each round on standard error.
        """
        stated = self._statement
        if (loss := stated.exact_loss) is None:
            raise ValueError(
                "A proof takes SC-SVM, SH-SVM and the six named hinge losses, without a penalty, "
                "and this is none of them. For the best bounds in float64, call solve(tol=1e-12)."
            )
        return proof.prove(
            stated.data, stated.C, loss, lambda: solve.sharp(stated), digits, verbose
        )

    def export(self, path: PathLike) -> None:
        """Write the dual as a QP in standard form, with our solution, as ``.mat`` or ``.npz``.

        The QP is to minimise ½xᵀPx + qᵀx + r subject to l ≤ Ax ≤ u. Its optimum is minus ours.
        """
        export.require_possible(self._statement, path)
        export.write(self._final_statement(), path)

    # Scatter overrides these two, since it may choose its μ by solving.

    def _solve(self, solver: str = "auto", **options: Any) -> Solution:
        return solve.solve(self._statement, solver, **options)

    def _final_statement(self, coef: Any = None, intercept: Any = None) -> Statement:
        """The one whose C no later solve will change. A model may spare the solve that shows it."""
        return self._statement

    @property
    def _settings(self) -> dict[str, Any]:
        data, own = self._statement.data, self._statement.arguments
        return own | data.kernel.arguments | {"fit_intercept": data.fit_intercept}
