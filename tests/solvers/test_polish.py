"""A CVXPY solver does the solving. Where our polish helped, every view of the result says so."""

import json

import pytest
from helpers import HINGES, REFERENCE, blobs, exact, make, quietly, real
from matplotlib import pyplot

import simplexcvx as sx
from simplexcvx import cli, plots
from simplexcvx.problems import sh_forms
from simplexcvx.problems.sc import SC


@pytest.mark.parametrize("solver", REFERENCE)
@pytest.mark.parametrize("kernel", ["linear", "rbf"])
@pytest.mark.parametrize("kind", HINGES)
def test_the_solver_gets_there_alone(kind, kernel, solver, monkeypatch):
    monkeypatch.setattr(
        "simplexcvx.solvers.reference.polish.run", lambda *_: pytest.fail("it polished")
    )
    solution = make(kind, *real("wine", 3), kernel=kernel).solve(solver)
    assert (solution.status, solution.polished) == ("optimal", False)
    assert solution.solver_gap == solution.gap and "polish" not in repr(solution)


@pytest.fixture
def doubled_C(monkeypatch):
    for owner, name in (
        (SC, "primal"),
        (SC, "dual"),
        (sh_forms.Reduced, "primal"),
        (sh_forms.Reduced, "dual"),
    ):
        builder = getattr(owner, name)
        monkeypatch.setattr(owner, name, lambda *args, f=builder: f(*args[:-1], 2 * args[-1]))


@pytest.mark.parametrize("solver", REFERENCE)
@pytest.mark.parametrize("form", ["primal", "dual"])
@pytest.mark.parametrize("kind", ["sc", "sh-reduced"])
def test_a_wrong_builder_shows(kind, form, solver, doubled_C):
    problem = make(kind, *blobs())
    with pytest.warns(sx.ConvergenceWarning):
        alone = problem.solve(solver, form, polish=False)
    assert alone.status == "inaccurate" and {step.stage for step in alone.history} == {solver}
    with pytest.warns(UserWarning, match=f"{solver} reached a gap of only.*no independent check"):
        helped = problem.solve(solver, form)
    assert (helped.status, helped.polished, helped.solver_gap) == ("optimal", True, alone.gap)


@pytest.mark.filterwarnings("ignore:.*no independent check")
def test_every_view_says_that_it_was_polished(doubled_C, tmp_path, capsys):
    solution = make("sc", *blobs()).solve("osqp")
    sx.save(solution, tmp_path / "m")
    loaded, gap = sx.load(tmp_path / "m"), f"{solution.solver_gap:.1e}"
    assert loaded.polished and f"by osqp to {gap}, then polished" in repr(loaded)
    comparison = sx.compare(solution, exact("sc", *blobs()))
    assert [row["polished"] for row in comparison.to_records()] == [True, False]
    assert f"from {gap}" in str(comparison)
    assert "polished" not in str(sx.compare(exact("sc", *blobs())))
    assert "polished" in plots.convergence(solution).get_legend().get_texts()[0].get_text()
    pyplot.close("all")
    study = sx.study(*blobs(), formulations=["sc"], Cs=[1], folds=2, repeats=1, solver="osqp")
    assert "polished" in str(study) and study.to_records()[0]["polished"]

    line = "compare --formulation sc --rows 30 --reference osqp --json"
    assert cli.main(line.split()) == 0
    record = json.loads(capsys.readouterr().out)[0]
    assert record["polished"] and record["solver_gap"] > 1e-3 > record["gap"]


def test_compare_does_not_hide_a_wrong_builder(doubled_C, capsys):
    assert cli.main(["compare", "--formulation", "sc", "--rows", "30"]) == 3
    assert "sc: The solutions are not shown to agree" in capsys.readouterr().out.splitlines()[-1]
    cli.main(["compare", "--formulation", "sc", "--rows", "30", "--reference", "osqp"])
    out, err = capsys.readouterr()
    assert "osqp reached a gap of only" in err and "no independent check" in err
    assert "polished" in out


@pytest.mark.filterwarnings("error")
def test_a_short_polish_is_shown_and_gets_no_warning():
    loose = {"tol_gap_abs": 1e-6, "tol_gap_rel": 1e-6, "tol_feas": 1e-6}
    solution = make("sc", *blobs()).solve("clarabel", tol=1e-10, solver_options=loose)
    assert solution.polished and 1e-10 < solution.solver_gap < 1e-4


def test_polish_reaches_programs_and_paths(doubled_C):
    problem = make("sc", *blobs())
    assert quietly(problem.dual().solve, polish=False).status == "inaccurate"
    assert quietly(problem.path, [1], "clarabel", polish=False)[0].status == "inaccurate"
    with pytest.raises(ValueError, match="True or False"):
        problem.solve(polish="no")


def test_a_limit_that_cuts_only_a_later_run_short_leaves_the_polish(doubled_C):
    problem = make("sc", *blobs())
    runs = [step.n_iter for step in quietly(problem.solve, "osqp", polish=False).history]
    assert quietly(problem.solve, "osqp", max_iter=runs[0] + 1).polished
    assert not quietly(problem.solve, "osqp", max_iter=runs[0] - 1).polished


def test_a_tight_tol_keeps_what_osqp_finds_at_a_loose_one():
    assert make("sc", *real("wine")).solve("osqp", tol=1e-11, polish=False).n_iter < 1000
