"""Several studies in one table."""

import pickle
from dataclasses import replace
from xml.etree import ElementTree

import numpy as np
import pytest
from helpers import FIXTURES, blobs
from matplotlib import pyplot
from numpy.testing import assert_allclose
from scipy import stats
from sklearn.dummy import DummyClassifier
from sklearn.metrics import fbeta_score, make_scorer
from sklearn.naive_bayes import GaussianNB
from sklearn.neighbors import KNeighborsClassifier

import simplexcvx as sx

METHODS = {"bayes": GaussianNB(), "near": KNeighborsClassifier(1), "<blind>": DummyClassifier()}


def study(seed, names=METHODS, **options):
    methods = {name: METHODS[name] for name in names}
    return sx.study(*blobs(90, seed=seed), formulations=methods, **{"repeats": 2} | options)


@pytest.fixture(scope="module")
def studies():
    return {f"set {seed}": study(seed) for seed in range(7)}


def test_the_scores_ranks_and_tests(studies):
    table = sx.overview(studies)
    scores = np.array([[x["accuracy"] for x in s.to_records("tuned")] for s in studies.values()])
    records = [(x["study"], x["formulation"], x["score"]) for x in table.to_records()]
    assert records == [(a, b, x) for a, row in zip(studies, scores) for b, x in zip(METHODS, row)]
    ranks = [row["mean_rank"] for row in table.to_records("ranks")]
    assert_allclose(ranks, stats.rankdata(-scores, axis=1).mean(axis=0))
    tests = table.to_records("tests")
    assert tests[0]["p"] == pytest.approx(min(3 * stats.wilcoxon(*scores.T[:2]).pvalue, 1), 0.1)
    assert [(x["p"], x["winner"]) for x in tests[1:]] == [(3 / 64, "bayes"), (3 / 64, "near")]
    assert "bayes beats <blind>: bayes leads on 7 and trails on 0" in str(table)


@pytest.mark.parametrize(("names", "needed"), [(["bayes", "<blind>"], 6), (METHODS, 7)])
def test_there_is_no_test_that_could_not_reach_its_level(names, needed):
    found = [study(seed, names) for seed in range(needed)]
    few, enough = (sx.overview(dict(enumerate(each))) for each in (found[1:], found))
    assert not few.to_records("tests") and f"takes {needed} data sets" in few.conclusions[0]
    assert "beats" in str(enough) and "mean rank" in enough.to_latex()


def test_studies_against_one_method_have_only_its_pairs():
    table = sx.overview({seed: study(seed, against="<blind>") for seed in range(7)})
    assert [row["p"] for row in table.to_records("tests")] == [2 / 64] * 2


def test_studies_of_the_same_data_get_no_test(studies, tmp_path):
    X, y = blobs(90, seed=3)
    again = sx.study(X[::-1], y[::-1], formulations=METHODS, train_size=30, standardize=True)
    sx.save(again, tmp_path / "again")
    table = sx.overview(studies | {"again": sx.load(tmp_path / "again")})
    assert not table.to_records("tests") and not table.to_records("ranks")
    assert "set 3 and again are studies of the same data" in table.conclusions[0]
    unknown = sx.overview(studies | {"set 0": replace(studies["set 0"], _fingerprint=())})
    assert not unknown.to_records("tests") and "without a record of its data" in str(unknown)


def test_shared_methods_in_the_order_of_the_first_study(studies):
    other = study(9, ["<blind>", "bayes"])
    table = sx.overview({1: studies["set 0"], 2: other})
    assert [row["formulation"] for row in table.to_records()] == ["bayes", "<blind>"] * 2
    ours, theirs = table.to_records("differences")[1], other.to_records("differences")[0]
    assert (ours["first"], ours["low"], ours["p"]) == ("bayes", -theirs["high"], theirs["p"])
    assert ours["winner"] == "bayes" and "near is left out" in str(table)


def test_it_is_shown_as_text_html_latex_and_a_picture(studies):
    table = pickle.loads(
        pickle.dumps(sx.overview({"a & b": studies["set 0"], 50: studies["set 1"]}))
    )
    score, row = table.to_records()[0]["score"], table.to_records("differences")[1]
    assert f"a & b  {score:.3f}" in str(table) and rf"a \& b & {score:.3f}" in table.to_latex()
    assert f"{100 * row['low']:.1f} to" in table.to_latex(table="differences")
    assert {"<blind>", "a & b"} <= set(ElementTree.fromstring(table._repr_html_()).itertext())
    ax = sx.plots.differences(table)
    assert [each.get_text() for each in ax.get_yticklabels()] == ["a & b", "50"]
    assert_allclose(
        ax.collections[1].get_segments()[0][:, 0], [100 * row["low"], 100 * row["high"]]
    )
    pyplot.close("all")


def test_a_difference_of_one_rounding_error_is_a_tie():
    found = {seed: study(seed, ["bayes", "<blind>"]) for seed in range(6)}
    first, second = found[0]._tables["tuned"]
    second["accuracy"] = np.nextafter(first["accuracy"], 0)
    (test,) = sx.overview(found).to_records("tests")
    assert (test["wins"], test["p"], test["winner"]) == (5, 2 / 32, None)


def test_scorers_without_a_name_are_told_apart(tmp_path):
    scorers = [make_scorer(fbeta_score, beta=beta, average="macro") for beta in (2, 2, 3)]
    a, b, c = (study(k, ["bayes"], scoring=each) for k, each in enumerate(scorers))
    sx.save(b, tmp_path / "b")
    assert len(sx.overview({"a": a, "b": sx.load(tmp_path / "b")}).to_records()) == 2
    with pytest.raises(ValueError, match=r"different scores.*beta=3"):
        sx.overview({"a": a, "c": c})


def test_stored_studies_have_an_overview():
    stored = {
        name: sx.load(FIXTURES / f"study-{name}.json") for name in ("8993baf", "d9913b5-folds")
    }
    for label, each in stored.items():
        assert sx.overview({label: each}).to_records("differences")[0]["p"] is None


def test_what_has_no_overview(studies):
    for given, message in [
        (studies | {"other": study(0, scoring="f1_macro")}, "accuracy and f1_macro"),
        ({"a": study(0, ["near"]), "b": study(1, ["bayes"])}, "share no method"),
        (list(studies.values()), "a dict from labels to studies"),
        ({}, "a dict from labels to studies"),
    ]:
        with pytest.raises(ValueError, match=message):
            sx.overview(given)
