import cvxpy as cp
import numpy as np
import pytest
from helpers import KINDS, LOSSES, REFERENCE, blobs, exact, make, real
from numpy.testing import assert_allclose
from scipy import sparse

import simplexcvx as sx

X, y = blobs()
NEW = blobs(5, seed=1)[0]


@pytest.mark.parametrize("solver", REFERENCE)
@pytest.mark.parametrize("kernel", ["linear", "rbf"])
@pytest.mark.parametrize("way", ["penalty", "loss", "function"])
def test_soft_written_by_a_user_equals_the_built_in_one(way, kernel, solver):
    program = make("sh-relaxed", X, y, 2, kernel=kernel).primal()

    def outside(scores, own):
        return 0.3 * cp.sum(cp.multiply(~own, cp.pos(-0.5 - scores)), axis=1)

    extension = {
        "penalty": {"penalty": program.C * cp.sum(outside(program.scores, program.own))},
        "loss": {"loss": program.slack + outside(program.scores, program.own)},
        "function": {"loss": lambda S, own: cp.pos(1 - S[own]) + outside(S, own)},
    }[way]
    solution, best = (
        program.extend(**extension).solve(solver),
        exact("sh-soft", X, y, 2, kernel=kernel),
    )
    proof = make("sh-soft", X, y, 2, kernel=kernel).prove(20)
    assert solution.status == "optimal"
    assert solution.lower_bound <= proof.lower and proof.upper <= solution.objective
    assert solution.objective == pytest.approx(best.objective, 1e-6)
    assert_allclose(solution.decision_function(NEW), best.decision_function(NEW), atol=1e-3)
    assert solution.is_certain(NEW).any()


@pytest.mark.parametrize("kernel", ["linear", "rbf"])
@pytest.mark.parametrize("kind", KINDS)
def test_the_named_expressions_are_those_of_the_solution(kind, kernel):
    program = make(kind, X, y, kernel=kernel, fit_intercept=True).primal(extra=NEW)
    at_new = program.scores_at(NEW)
    solution = program.extend(constraints=[at_new[0, 1] == 0.25]).solve()
    assert solution.decision_function(NEW)[0, 1] == pytest.approx(0.25, abs=1e-6)
    assert_allclose(at_new.value, solution.decision_function(NEW), atol=1e-6)
    assert_allclose(program.scores.value, solution.scores[:24], atol=1e-6)
    assert_allclose(program.coef.value, solution.coef, atol=1e-6)
    assert_allclose(program.intercept.value, solution.intercept, atol=1e-9)


def test_extending_leaves_the_original_and_keeps_the_hull():
    program = sx.SHProblem(X, y).primal()
    extended = program.extend(loss=-3 * program.scores[program.own]).extend(
        penalty=cp.norm1(program.coef) / 100
    )
    assert "hull" in extended.constraints and extended.solve().scores.min() >= -0.5 - 1e-6
    assert program.solve().status == "optimal"


@pytest.mark.parametrize(
    ("extension", "message"),
    [
        (lambda p: {"penalty": -cp.norm1(p.coef)}, "penalty is not convex"),
        (lambda p: {"loss": cp.sqrt(p.scores[:, 0])}, "loss is not convex"),
        (lambda p: {"constraints": [cp.square(p.scores) >= 1]}, "Constraint 0 is not convex"),
        (lambda p: {"constraints": [True]}, "Constraint 0 is True"),
        (lambda p: {"loss": cp.sum(p.scores)}, "one entry per row"),
        (lambda p: {"penalty": cp.transforms.indicator([p.scores >= -1])}, "pass its constraints"),
        (lambda p: {"penalty": cp.Variable(boolean=True)}, "takes no integer"),
        (lambda p: {"penalty": p.scores}, "a scalar"),
        (lambda p: {"constraints": [p.scores[0] >= 1]}, "infeasible"),
        (lambda p: {"penalty": cp.Variable()}, "unbounded"),
    ],
)
def test_a_bad_extension_says_what_is_wrong(extension, message):
    program = sx.SCProblem(X, y).primal()
    with pytest.raises(ValueError, match=message):
        program.extend(**extension(program)).solve()


def test_only_a_primal_extends_and_only_cvxpy_solves_it():
    with pytest.raises(ValueError, match="Only a primal"):
        sx.SCProblem(X, y).dual().extend(constraints=[])
    with pytest.raises(ValueError, match="CVXPY solver"):
        sx.SCProblem(X, y).primal().extend().solve("pg")


def test_a_qp_solver_is_refused_a_cone():
    program = sx.SCProblem(X, y).primal()
    with pytest.raises(ValueError, match="only QPs"):
        program.extend(penalty=cp.norm(program.scores[0])).solve("osqp")


def test_an_extension_cut_short_warns():
    with pytest.warns(sx.ConvergenceWarning, match="osqp reached its limit of 2 iterations"):
        sx.SHProblem(X, y).primal().extend().solve("osqp", max_iter=2)


def test_a_loose_solve_warns_whatever_the_solver_says():
    program = sx.SCProblem(X, y).primal().extend(loss=lambda S, own: cp.pos(1 - S[own]))
    with pytest.warns(sx.ConvergenceWarning, match="Not optimal: the gap is"):
        solution = program.solve(solver_options={"tol_gap_rel": 0.01, "tol_feas": 1e-3})
    assert solution.status == "inaccurate"


POINT = [[2, 2, -1, -1]]


@pytest.mark.filterwarnings("error::simplexcvx.ModelWarning")
@pytest.mark.parametrize("rows", [np.asarray, sparse.csr_array])
def test_extra_points_join_the_basis(rows, tmp_path):
    features, labels = real("iris")
    problem = sx.SCProblem(rows(features), labels, gamma=1)
    with pytest.raises(ValueError, match=r"1 of these 2 points lie outside the span.*extra="):
        problem.primal().scores_at(np.r_[POINT, features[:1]])
    program = problem.primal(extra=POINT)
    solution = program.extend(constraints=[program.scores_at(POINT)[0, 1] >= 0.5]).solve()
    assert solution.objective == pytest.approx(18.88, abs=0.005)
    assert (program.scores.shape, program.own.shape) == ((150, 3), (150, 3))
    assert solution.scores[150, 1] == pytest.approx(0.5) and solution.support[-1] == 150
    assert_allclose(program.coef.value, solution.coef, atol=1e-5)
    sx.save(solution, tmp_path / "m")
    scores = sx.load(tmp_path / "m").decision_function(np.r_[features, POINT])
    assert_allclose(scores, solution.scores, atol=1e-7)


@pytest.mark.parametrize("kind", KINDS)
def test_extra_points_equal_rows_of_no_cost(kind):
    """Also where they repeat, or are training rows, or the training rows have gaps."""
    w, extra = np.arange(24) % 5, np.r_[NEW, NEW[:1], X[1:2]]
    options = {"gamma": 0.5, "fit_intercept": False} | ({"mu": 0.3} if kind in LOSSES else {})
    program = make(kind, X, y, sample_weight=w, **options).primal(extra=extra)
    plain = program.solve()
    assert (plain.status, len(plain.alpha)) == ("optimal", 31)
    ours = program.extend(
        penalty=cp.sum_squares(program.scores_at(NEW) - 0.3 * np.eye(5, 3))
    ).solve()
    assert_allclose(ours.decision_function(np.r_[X, extra]), ours.scores, atol=1e-8)
    if kind not in ("sh-full", "sh-reduced"):  # their hull would hold on the added rows too
        wide = make(
            kind, np.r_[X, NEW], np.r_[y, y[:5]], sample_weight=np.r_[w, [1e-9] * 5], **options
        )
        wide = wide.primal()
        theirs = wide.extend(penalty=cp.sum_squares(wide.scores[-5:] - 0.3 * np.eye(5, 3))).solve()
        assert ours.objective == pytest.approx(theirs.objective, 1e-5)


@pytest.mark.filterwarnings("error::simplexcvx.ModelWarning")
def test_points_of_very_different_lengths():
    features, labels = real("iris")
    sx.SCProblem(features, labels, kernel="poly", degree=5).primal().scores_at(features)
    problem, point = sx.SCProblem(*real("iris", 10), kernel="poly", degree=4), features[1:2] + 0.1
    optima = []
    for extra in (point, np.r_[point, [[30] * 4]]):
        program = problem.primal(extra=extra)
        extended = program.extend(constraints=[program.scores_at(point)[0, 1] >= 0.5])
        optima.append(extended.solve().objective)
    assert optima[0] == pytest.approx(optima[1], 1e-6)


def test_a_variant_with_extra_points_in_a_study():
    def variant(X, y, **options):
        program = sx.SHProblem(X, y, **options).primal(extra=[[9, 9, 9]])
        return program.extend(constraints=[program.scores_at([[9, 9, 9]])[0, 1] <= -2])

    study = sx.study(
        X, y, formulations=[variant, "sh-full"], Cs=[1], gamma="scale", folds=2, repeats=1
    )
    assert [row["outside_hull"] for row in study.to_records()] == [0, 0]


def test_extra_points_under_other_kernels():
    assert sx.SCProblem(X, y, kernel="linear").primal(extra=NEW).solve().scores.shape == (24, 3)
    with pytest.raises(ValueError, match="precomputed"):
        sx.SCProblem(X @ X.T, y, kernel="precomputed").primal(extra=NEW)
    with pytest.raises(ValueError, match=r"precomputed.*extra="):
        sx.SCProblem(X @ X.T, y, kernel="precomputed").primal().scores_at(NEW @ X.T)
    far = sx.SCProblem(X, y).primal(extra=100 * NEW).solve()
    assert far.parameters["gamma"] == pytest.approx(1 / (3 * X.var()))


def test_a_program_prints_as_a_few_lines():
    program = sx.SHProblem(X, y, C=2).primal()
    text = repr(program.extend(constraints=[program.scores[0] <= 0.9], penalty=program.slack[0]))
    assert text.splitlines() == [
        "<Extended primal program of sh-full: 24 rows, 3 classes, rbf kernel, C = 2",
        "  The primal of [MPRS] C.4, with the whole hull:",
        "  minimise    ½‖f‖² + C Σ_i w_i ξ_i",
        "  subject to  1 − S_iy_i ≤ ξ_i,   S_iy ≥ −m for all y,   ξ ≥ 0",
        "  where       S_iy = ⟨c_y, f(x_i)⟩,   m = 1/(T − 1),   w_i is the weight of row i",
        "  with        your penalty added to the objective",
        "              your constraints",
        "  Constraints by name: margin (24), hull (72), centred (24), representer (72), yours (3)>",
    ]
    assert "Dual program of sh-full" in str(sx.SHProblem(X, y).dual())
