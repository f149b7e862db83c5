"""Seeded random input gives scikit-learn's results, and its warnings' classes."""

import inspect
import warnings
from itertools import product

import numpy as np
import pytest
from scipy import sparse
from sklearn import metrics

from assay.compat import sklearn as ours

NAMES = np.array(["ant", "bee", "cat", "dog", "eel"])
RATES = ["precision_score", "recall_score", "f1_score", "jaccard_score", "precision_recall_fscore_support"]
seeded = pytest.mark.parametrize("seed", range(6))


def outcome(library, name, arguments, options):
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        return getattr(library, name)(*arguments, **options), {warning.category for warning in caught}


def assert_alike(own, theirs, where):
    if isinstance(theirs, dict):
        assert list(own) == list(theirs), where
        own, theirs = tuple(own.values()), tuple(theirs.values())
    if isinstance(theirs, tuple):
        for pair in zip(own, theirs, strict=True):
            assert_alike(*pair, where)
    elif isinstance(theirs, str | None):
        assert own == theirs, where
    else:
        assert np.shape(own) == np.shape(theirs), where
        np.testing.assert_allclose(own, theirs, rtol=1e-9, atol=1e-12, err_msg=where)


def check(name, *arguments, **choices):
    """Every combination of the listed values of each option."""
    for values in product(*choices.values()):
        options = dict(zip(choices, values, strict=True))
        (own, own_warnings), (theirs, warned) = (
            outcome(each, name, arguments, options) for each in (ours, metrics)
        )
        assert_alike(own, theirs, f"{name} {options}")
        assert own_warnings == warned, (name, options)


def draw(seed, classes):
    """Labels that hold every class, their spelling, and weights, which are absent or hold zeros."""
    rng = np.random.default_rng(seed)
    codes = rng.permutation(np.arange(rng.integers(4 * classes, 40)) % classes)
    weight = rng.integers(1, 9, len(codes)) / 4 * (np.arange(len(codes)) != 3)
    return rng, codes, [np.arange(5), NAMES, np.arange(5) * 7.0 - 9][seed % 3], [weight if seed % 2 else None]


@pytest.mark.parametrize("name", sorted(set(ours.__all__) - {"UndefinedMetricWarning"}))
def test_signatures(name):
    own, theirs = (
        [
            (each.name, each.kind, repr(each.default))
            for each in inspect.signature(function).parameters.values()
        ]
        for function in (getattr(ours, name), getattr(metrics, name))
    )
    assert own == theirs


@seeded
def test_one_label_a_row(seed):
    rng, codes, spelt, weight = draw(seed, 4)
    pair = spelt[codes], spelt[np.where(rng.random(len(codes)) < 0.6, codes.clip(max=2), 1)]
    some = [None, spelt[[3, 4, 1]]]
    shared = {"sample_weight": weight, "labels": some}
    stand_in = [["warn", 1, np.nan][seed // 2]]
    for name in RATES[-1:] if seed > 3 else RATES:
        check(name, *pair, average=[None, "macro", "micro", "weighted"], zero_division=stand_in, **shared)
    check("fbeta_score", *pair, beta=[0, 2, np.inf], average=["macro"], zero_division=[0, np.nan], **shared)
    check("accuracy_score", *pair, normalize=[True, False], sample_weight=weight)
    check("balanced_accuracy_score", *pair[::-1], adjusted=[True, False], sample_weight=weight)
    check("matthews_corrcoef", *pair, sample_weight=weight)
    check("confusion_matrix", *pair, normalize=[None, "true", "pred", "all"], **shared)
    check("multilabel_confusion_matrix", *pair, **shared)
    check("cohen_kappa_score", *pair, weights=[None, "linear", "quadratic"], **shared)
    check("classification_report", *pair, output_dict=[True, False], digits=[4], **shared)


@seeded
def test_two_classes(seed):
    rng, codes, spelt, weight = draw(seed, 2)
    truth, score = spelt[codes], ((rng.random(len(codes)) + codes / 2) / 1.6).round(1 + seed // 3)
    either = {"pos_label": spelt[:2].tolist(), "sample_weight": weight}
    for name in RATES:
        check(name, truth, spelt[(score > 0.5) * 1], average=["binary"], **either)
    for name in ("roc_curve", "precision_recall_curve", "det_curve"):
        check(name, truth, score, drop_intermediate=[True, False], **either)
    check("average_precision_score", truth, score, **either)
    check("brier_score_loss", truth, score, scale_by_half=["auto", False], **either)
    check("roc_auc_score", truth, score, max_fpr=[None, 0.3], labels=[spelt[:2]], sample_weight=weight)
    check("log_loss", truth, score, normalize=[True, False], sample_weight=weight)
    check("top_k_accuracy_score", truth, score - seed % 2, k=[1, 2], sample_weight=weight)
    check("auc", np.sort(score)[:: seed % 2 * 2 - 1], codes)


@seeded
def test_a_column_for_each_class(seed):
    rng, codes, spelt, weight = draw(seed, 4)
    scores = rng.multinomial(8, np.full(4, 0.25), len(codes)) / 8
    pair, weighted = (spelt[codes], scores), {"sample_weight": weight}
    check(
        "roc_auc_score", *pair, multi_class=["ovr"], average=[None, "macro", "micro", "weighted"], **weighted
    )
    check("roc_auc_score", *pair, multi_class=["ovo"], average=["macro", "weighted"])
    check(
        "average_precision_score", *pair, average=[None, "macro", "micro", "weighted", "samples"], **weighted
    )
    check("top_k_accuracy_score", *pair, k=[1, 2, 3], normalize=[True, False], **weighted)
    pair, every = (spelt[codes.clip(max=2)], scores), {"labels": [spelt[:4]]}
    check("roc_auc_score", *pair, multi_class=["ovr", "ovo"], average=["macro", "weighted"], **every)
    for name in ("log_loss", "brier_score_loss", "top_k_accuracy_score"):
        check(name, *pair, **every, **weighted)


@seeded
def test_several_labels_a_row(seed):
    rng, codes, _, weight = draw(seed, 2)
    truth, scores = rng.random((len(codes), 4)) < 0.4, rng.random((len(codes), 4)).round(1)
    pair = (sparse.csr_array if seed % 3 == 0 else np.asarray)(truth), scores > 0.6
    averages = {"average": [None, "macro", "micro", "weighted", "samples"], "sample_weight": weight}
    check("precision_recall_fscore_support", *pair, labels=[None, [2, 0]], **averages)
    check("multilabel_confusion_matrix", *pair, samplewise=[True, False], sample_weight=weight)
    check("accuracy_score", *pair, normalize=[True, False], sample_weight=weight)
    check("classification_report", *pair, output_dict=[True], sample_weight=weight)
    check("roc_auc_score", truth, scores, max_fpr=[None, 0.5][seed % 2 :][:1], **averages)
    check("average_precision_score", truth, scores, **averages)


def test_long_curves_are_thinned_alike():
    rng = np.random.default_rng(0)
    truth = rng.random(300_000) < 0.5
    score = (rng.standard_normal(len(truth)) + truth).astype(np.float32)
    for name in ("roc_curve", "precision_recall_curve", "det_curve"):
        check(name, truth, score, drop_intermediate=[True])


@pytest.mark.parametrize(("kind", "cost"), [(np.float64, 36.04), (np.float32, 15.94), (np.float16, 6.93)])
def test_a_sure_mistake_costs_what_the_type_allows(kind, cost):
    assert ours.log_loss([0, 1], np.array([1, 0], kind)) == pytest.approx(cost, abs=0.005)
