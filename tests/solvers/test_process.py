"""What we assume of CVXPY's solvers, and what a solve leaves behind in the process."""

import json
import os
import subprocess
import sys
import tarfile
from shutil import copy, copytree

import cvxpy as cp
import pytest
from helpers import HAS_ECOS, ROOT, real
from numpy.testing import assert_allclose
from scipy import linalg

import simplexcvx as sx
from simplexcvx.basics import memory
from simplexcvx.solvers import direct

X, y = real("wine")
needs_highs = pytest.mark.skipif("HIGHS" not in cp.installed_solvers(), reason="no HiGHS")


def lasso(rows, C=1.0):
    program = sx.SCProblem(rows, y, kernel="linear", C=C).primal()
    return program.extend(penalty=cp.norm1(program.coef))


def test_osqp_is_not_believed_that_a_program_is_infeasible():
    with pytest.warns(UserWarning, match="osqp fell short"):
        solution = lasso(100 * real("wine", standardize=False)[0]).solve("osqp")
    assert solution.objective == pytest.approx(20.52, abs=0.005) and solution.solver == "clarabel"


def test_a_program_that_is_infeasible_still_says_so():
    program = lasso(X)
    with pytest.raises(ValueError, match="infeasible"):
        program.extend(constraints=[program.coef >= 1]).solve("osqp")


def test_scs_at_its_limit_warns():
    with pytest.warns(sx.ConvergenceWarning, match="limit of 100 iterations"):
        lasso(X, C=100).solve("scs", max_iter=100)


def test_ctrl_c_inside_scs(monkeypatch):
    import scs

    solve = scs.solve

    def interrupted(*arguments, **options):
        answer = solve(*arguments, **options)
        answer["info"]["status_val"] = scs.SIGINT
        return answer

    monkeypatch.setattr(scs, "solve", interrupted)
    with pytest.raises(KeyboardInterrupt):
        sx.SCProblem(X[::9], y[::9]).solve("scs")


@needs_highs
@pytest.mark.filterwarnings("ignore:.*our polish went on", "ignore:Not optimal")
def test_highs_ends_although_it_cycles():
    """HiGHS 1.16 diverges on this primal, and 1.15 solves it."""
    problem = sx.SHProblem(X[::4], y[::4], constraint="relaxed", fit_intercept=True)
    exact = problem.solve(tol=1e-9)
    both = [problem.solve("highs", form=form, time_limit=20) for form in ("primal", "dual")]
    assert "optimal" in [solution.status for solution in both]
    for solution in both:
        assert solution.n_iter <= 20_000
        assert solution.lower_bound <= exact.objective and exact.lower_bound <= solution.objective


@pytest.mark.parametrize(
    "solver", ["clarabel", "osqp", "scs", pytest.param("highs", marks=needs_highs)]
)
def test_a_limit_beyond_32_bits(solver):
    assert sx.SCProblem(X[::9], y[::9]).solve(solver, max_iter=10**10).status == "optimal"


def test_a_solver_of_linear_programs_is_not_offered():
    with pytest.raises(ValueError, match="only linear programs") as refusal:
        sx.SCProblem(X, y).solve("scipy")
    assert str(refusal.value).count("scipy") == 1


def test_osqp_cut_short_returns_its_point():
    with pytest.warns(sx.ConvergenceWarning):
        assert sx.SCProblem(X[::4], y[::4]).solve("osqp", max_iter=25).gap < 0.5


def test_a_large_decomposition_avoids_the_driver_that_overflows(monkeypatch):
    assert 1 + 6 * 32_766 + 2 * 32_766**2 <= direct.LARGEST_WORK < 1 + 6 * 32_767 + 2 * 32_767**2
    usual, eigh, drivers = sx.LSProblem(X, y).leave_one_out([1]).scores, linalg.eigh, []
    monkeypatch.setattr(direct, "LARGEST_WORK", 100)
    monkeypatch.setattr(
        linalg, "eigh", lambda *a, **k: drivers.append(k["driver"]) or eigh(*a, **k)
    )
    assert_allclose(sx.LSProblem(X, y).leave_one_out([1]).scores, usual, atol=1e-9)
    assert drivers == ["evr"]


IN_THREADS = """
import json, os, signal, sys, time, warnings
from concurrent.futures import ThreadPoolExecutor
from threadpoolctl import threadpool_info
from helpers import real
import simplexcvx as sx

X, y = real("wine", 3)
solve = lambda solver: sx.SCProblem(X, y).solve(solver).status
state = lambda: [[pool["num_threads"] for pool in threadpool_info()], repr(warnings.filters)]
solvers = sys.argv[1:]
[*map(solve, solvers)]
before = state()
with ThreadPoolExecutor(4) as pool:
    statuses = [*pool.map(solve, solvers * 8)]
try:
    os.kill(os.getpid(), signal.SIGINT)
    time.sleep(0.5)
except KeyboardInterrupt:
    print(json.dumps([before, state(), statuses]))
"""


@pytest.mark.skipif(os.name != "posix", reason="it signals itself")
def test_solves_in_threads_leave_the_process_as_it_was():
    solvers = ["active", "interior", "osqp", "osqp", *["ecos"] * HAS_ECOS, "pg", "clarabel"]
    script = "import signal; signal.signal(2, signal.default_int_handler)" + IN_THREADS
    done = subprocess.run(
        [sys.executable, "-c", script, *solvers],
        env=os.environ | {"OPENBLAS_NUM_THREADS": "2"},
        cwd=ROOT / "tests",
        capture_output=True,
        check=True,
    )
    assert done.stdout, "Ctrl-C was ignored"
    before, after, statuses = json.loads(done.stdout)
    assert before == after and set(statuses) == {"optimal"}


def test_cvxpy_still_warns_a_user_who_solves_our_program():
    program = sx.SCProblem(X[::9], y[::9]).primal()
    program.solve()
    with pytest.warns(UserWarning, match="may be inaccurate"):
        program.problem.solve(solver="CLARABEL", max_iter=1)


@pytest.mark.parametrize(
    ("member", "controller"), [("0::/jobs/mine", ""), ("4:memory:/jobs/mine", "memory")]
)
def test_the_guard_reads_this_processs_own_group(member, controller, tmp_path, monkeypatch):
    names = {
        "": "memory.max memory.current inactive_file",
        "memory": "memory.limit_in_bytes memory.usage_in_bytes total_inactive_file",
    }
    limit, use, cache = names[controller].split()

    def account(group, most):
        (folder := tmp_path / controller / group).mkdir(parents=True, exist_ok=True)
        for name, text in {limit: most, use: 700, "memory.stat": f"anon 5\n{cache} 50"}.items():
            (folder / name).write_text(f"{text}\n")

    (tmp_path / "self").write_text(f"7:cpu:/\n{member}\n")
    monkeypatch.setattr(memory, "_MEMBERSHIP", tmp_path / "self")
    monkeypatch.setattr(memory, "_CGROUPS", tmp_path)
    account("jobs/mine", 1000)
    account("", "max")
    assert memory.available() == 350
    account("jobs", 800)
    assert memory.available() == 150


def test_the_sdist_has_no_tests_that_cannot_run(tmp_path):
    for name in ("pyproject.toml", "MANIFEST.in", "README.md"):
        copy(ROOT / name, tmp_path)
    for name in ("simplexcvx", "tests"):
        copytree(ROOT / name, tmp_path / name, ignore=lambda *_: ["__pycache__"])
    build = "from setuptools import build_meta; build_meta.build_sdist('dist')"
    subprocess.run([sys.executable, "-c", build], cwd=tmp_path, capture_output=True, check=True)
    with tarfile.open(next(tmp_path.glob("dist/*.tar.gz"))) as sdist:
        folders = {name.split("/")[1] for name in sdist.getnames()[1:]}
    assert "simplexcvx" in folders and "tests" not in folders


def test_a_solve_does_not_import_scikit_learn():
    script = (
        "import sys, numpy as np, simplexcvx as sx\n"
        "sx.SCProblem(np.eye(3), [0, 1, 2]).solve().predict(np.eye(3))\n"
        "sys.exit('sklearn' in sys.modules)"
    )
    assert subprocess.run([sys.executable, "-c", script]).returncode == 0
