"""Programs written against a release, and what they stored, still work. See surface.py."""

import json
import pickle

import numpy as np
import pytest
import surface
from helpers import FIXTURES, quietly
from numpy.testing import assert_allclose
from sklearn.base import clone
from surface import X, y

import simplexcvx as sx
from simplexcvx import cli

RELEASES = ["8993baf", "d9913b5"]
# The defaults that have changed since a release. CHANGELOG.md says why.
NEW_DEFAULTS = {
    ("simplexcvx.study", "gamma"): "None",
    ("simplexcvx.study", "Cs"): "None",
    ("simplexcvx.study", "folds"): "None",
    ("simplexcvx.study", "repeats"): "None",
    ("simplexcvx.study", "verbose"): "None",
    ("simplexcvx.plots.over_C", "metric"): "None",
    ("simplexcvx.plots.over_hull_cost", "metric"): "None",
    ("PrimalProgram.solve", "solver"): "'reference'",
    ("DualProgram.solve", "solver"): "'reference'",
}

pytestmark = pytest.mark.filterwarnings(
    "ignore::sklearn.exceptions.InconsistentVersionWarning", "ignore:Pegasos ended at a gap"
)


@pytest.fixture(scope="module")
def api():
    return surface.python_api()


@pytest.fixture(params=RELEASES)
def pinned(request):
    return json.loads((FIXTURES / f"release-{request.param}.json").read_text())


def unpickled(release):
    return pickle.loads((FIXTURES / f"release-{release}.pickle").read_bytes())


@pytest.fixture(params=["bea8d8a", *RELEASES])
def stored(request):
    return unpickled(request.param)


def test_every_released_call_binds_as_it_did(api, pinned):
    for name, released in pinned["signatures"].items():
        now = api[0][name]
        positional = [each for each in released if each[1] == "POSITIONAL_OR_KEYWORD"]
        assert [each[:2] for each in now[: len(positional)]] == [each[:2] for each in positional]
        by_name = {each[0]: each for each in now}
        for parameter, kind, default in released:
            _, kind_now, default_now = by_name.pop(parameter)
            default = NEW_DEFAULTS.get((name, parameter), default)
            assert kind_now == kind and default in (None, default_now), (name, parameter)
        for parameter, kind, default in by_name.values():
            is_optional = kind == "VAR_KEYWORD" or (kind == "KEYWORD_ONLY" and default is not None)
            assert is_optional, (name, parameter)


def test_every_released_member_is_there(api, pinned):
    for kind, names in pinned["members"].items():
        assert set(names) <= set(api[1][kind]), kind


def test_every_released_flag_means_what_it_did(pinned):
    flags = surface.flags()
    for flag, released in pinned["flags"].items():
        now = flags.pop(flag)
        assert set(released["choices"] or ()) <= set(now["choices"] or ()), flag
        assert released["choices"] or not now["choices"], flag
        if flag in ("study --gamma", "study --folds", "study --repeats"):
            released = released | {"default": None}
        for fact in ("nargs", "default", "required"):
            assert now[fact] == released[fact], flag
    assert not any(new["required"] for new in flags.values())


def test_every_released_key_is_there(pinned):
    keys = surface.keys()
    for record, released in pinned["keys"].items():
        assert set(released) <= set(keys[record]), record


def test_pickles_predict_as_they_did(stored):
    assert len(stored) >= 11
    for thing, scores in stored.values():
        assert_allclose(thing.decision_function(X), scores, atol=1e-12)
        assert (thing.predict(X) == np.unique(y)[scores.argmax(axis=1)]).all()


def test_pickled_solutions_are_whole(stored, tmp_path):
    for thing, scores in stored.values():
        if (solution := getattr(thing, "solution_", thing)) is None:
            continue
        sx.save(solution, tmp_path / "model")
        for copy in (solution, sx.load(tmp_path / "model"), pickle.loads(pickle.dumps(solution))):
            assert all(hasattr(copy, name) for name in sx.Solution.__dataclass_fields__)
            assert repr(copy) == repr(solution) and copy.history == solution.history
            assert_allclose(copy.decision_function(X), scores, atol=1e-12)


@pytest.mark.parametrize("release", RELEASES)
@pytest.mark.parametrize("name", ["margin", "loaded"])
def test_a_released_model_file_opens_whole(name, release):
    (kept, scores), loaded = (
        unpickled(release)[name],
        sx.load(FIXTURES / f"release-{release}-{name}.sx"),
    )
    assert_allclose(loaded.decision_function(X), scores, atol=1e-12)
    for field in ("alpha", "scores", "slack", "support", "objective", "lower_bound"):
        assert_allclose(getattr(loaded, field), getattr(kept, field), rtol=0)
    assert (loaded.history, loaded.parameters) == (kept.history, kept.parameters)
    assert name != "margin" or loaded.binding_constraints() == kept.binding_constraints() != []


def test_pickled_estimators_keep_their_coefficients(stored):
    for name in ("SimplexSVC", "ScatterSVC", "SimplexRidge"):
        assert_allclose(stored[name][0].dual_coef_, stored[name][0].solution_.coef)
    assert_allclose(X @ stored["stream"][0].coef_.T, stored["stream"][1])


def test_pickled_solutions_have_the_members_that_came_later():
    stored = unpickled("bea8d8a")
    polished, plain = stored["polished"][0], stored["sparse"][0]
    assert polished.polished and polished.solver_gap == polished.history[0].gap > polished.gap
    assert (plain.polished, plain.solver_gap, plain.violation) == (False, plain.gap, 0)
    assert plain.parameters["kernel"] == "rbf" and "tol" not in plain.parameters


def test_pickled_estimators_fit_again(stored):
    for name, (thing, scores) in stored.items():
        if getattr(thing, "solution_", None) is not None:
            assert repr(clone(thing)) == repr(thing)
            if name == "SimplexPegasos":  # its steps are no part of the promise
                scores = clone(thing).fit(X, y).decision_function(X)
            assert_allclose(thing.fit(X, y).decision_function(X), scores, atol=1e-2)


def test_a_pickled_stream_goes_on(stored):
    stream, problem = stored["stream"][0], sx.SCProblem(X, y, kernel="linear")
    before = quietly(problem.certify, stream.coef_).objective
    for _ in range(500):
        stream.partial_fit(X, y)
    after = quietly(problem.certify, stream.coef_)
    assert stream.n_iter_ == 501 and after.objective < before
    assert after.objective < before / 10 or after.gap < 0.15  # later releases start nearer


def test_a_pickled_model_still_knows_where_its_files_had_the_label(stored, tmp_path, capsys):
    solution, _ = stored["loaded"]
    sx.save(solution, tmp_path / "model")
    np.savetxt(tmp_path / "new.csv", np.c_[y, X], "%s", delimiter=",")
    assert cli.main(["predict", str(tmp_path / "model"), str(tmp_path / "new.csv")]) == 0
    assert capsys.readouterr().out.split() == solution.predict(X).tolist()
