"""Seeded inputs with ties, weights, and every type of label, beside scikit-learn."""

import numpy as np
import pytest
from sklearn import metrics

import assay

SEEDS = range(8)
LABELS = [
    lambda codes: codes,
    lambda codes: codes.astype(np.uint8),
    lambda codes: codes.astype(np.float32),
    lambda codes: codes.astype(np.int32) - 2,
    lambda codes: codes * 100_000_000,
    lambda codes: np.array([f"class {code:02}" for code in codes]),
    lambda codes: [f"class {code:02}" for code in codes],
    lambda codes: codes.tolist(),
]
RATES = {
    "precision": metrics.precision_score,
    "recall": metrics.recall_score,
    "f1": metrics.f1_score,
    "iou": metrics.jaccard_score,
}
AVERAGES = ("macro", "micro", "weighted")


def same(theirs):
    return pytest.approx(theirs, abs=1e-12, rel=0)


def weights(rng, seed, rows):
    """None, fractions, or whole numbers with zeros among them."""
    return [None, rng.random(rows), rng.integers(0, 4, rows)][seed % 3]


def many_classes(seed, rows=400):
    rng = np.random.default_rng(seed)
    classes = (3, 4, 7, 12)[seed % 4]
    truth = rng.permutation(rows) % classes
    # Draws of a multinomial give probabilities with many ties.
    tilt = rng.dirichlet(np.ones(classes), rows) + 0.3 * np.eye(classes)[truth]
    scores = (rng.multinomial(64 - classes, tilt / 1.3) + 1) / 64
    return truth, scores.astype(np.float32 if seed % 2 else np.float64), weights(rng, seed, rows)


@pytest.mark.parametrize("seed", SEEDS)
@pytest.mark.parametrize("rows", [400, 3000])
def test_labels_of_many_classes(seed, rows):
    truth, scores, weight = many_classes(seed, rows)
    truth, pred = LABELS[seed](truth), LABELS[seed](scores.argmax(1))
    theirs = {
        "accuracy": metrics.accuracy_score(truth, pred, sample_weight=weight),
        "balanced_accuracy": metrics.balanced_accuracy_score(truth, pred, sample_weight=weight),
        "mcc": metrics.matthews_corrcoef(truth, pred, sample_weight=weight),
        "kappa": metrics.cohen_kappa_score(truth, pred, sample_weight=weight),
    }
    report = assay.classify(truth, pred=pred, weight=weight, beta=2, interval="none")
    for name, value in theirs.items():
        assert [getattr(assay, name)(truth, pred, weight=weight), report[name].value] == same([value] * 2)
    for average in (*AVERAGES, None):
        for name, function in RATES.items():
            value = function(truth, pred, average=average, sample_weight=weight)
            assert getattr(assay, name)(truth, pred, average=average, weight=weight) == same(value)
        value = metrics.fbeta_score(truth, pred, beta=2, average=average, sample_weight=weight)
        assert assay.fbeta(truth, pred, 2, average=average, weight=weight) == same(value)
        if average:
            assert report[f"fbeta_{average}"].value == same(value)
        else:
            assert [figures["fbeta"].value for figures in report.per_class.values()] == same(value)
    matrix = metrics.confusion_matrix(truth, pred, sample_weight=weight)
    np.testing.assert_allclose(assay.confusion_matrix(truth, pred, weight=weight), matrix, rtol=1e-13)


@pytest.mark.parametrize("seed", SEEDS)
def test_scores_of_many_classes(seed):
    truth, scores, weight = many_classes(seed)
    report = assay.classify(truth, score=scores, weight=weight, interval="none")
    one_hot, wide = np.eye(scores.shape[1])[truth], scores.astype(np.float64)
    for name, function in (
        ("roc_auc", metrics.roc_auc_score),
        ("average_precision", metrics.average_precision_score),
    ):
        for average in (*AVERAGES, None):
            value = function(one_hot, wide, average=average, sample_weight=weight)
            assert getattr(assay, name)(truth, scores, average=average, weight=weight) == same(value)
            each = [figures[name].value for figures in report.per_class.values()]
            assert (report[f"{name}_{average}"].value if average else each) == same(value)
    for name, function in (("log_loss", metrics.log_loss), ("brier", metrics.brier_score_loss)):
        value = function(truth, wide, sample_weight=weight)
        assert [getattr(assay, name)(truth, scores, weight=weight), report[name].value] == same([value] * 2)
    # With the columns reversed, scikit-learn breaks ties as we do.
    value = metrics.top_k_accuracy_score(truth.max() - truth, wide[:, ::-1], k=2, sample_weight=weight)
    assert assay.top_k_accuracy(truth, scores, 2, weight=weight) == same(value)
    assert assay.classify(truth, score=scores, weight=weight, metrics="top2_error")[
        "top2_error"
    ].value == same(1 - value)
    assert report["top1_accuracy"].value == same(
        metrics.accuracy_score(truth, scores.argmax(1), sample_weight=weight)
    )
    assert report["ece"].value == same(assay.ece(truth, scores, weight=weight))


@pytest.mark.parametrize("seed", range(4))
def test_one_against_one(seed):
    truth, scores, _ = many_classes(seed)
    repeats = np.random.default_rng(seed).integers(0, 3, len(truth)) * (1 + truth % 2)
    for ours, theirs in (("ovo", "macro"), ("ovo_weighted", "weighted")):
        value = metrics.roc_auc_score(
            truth.repeat(repeats), scores.repeat(repeats, 0), multi_class="ovo", average=theirs
        )
        assert assay.roc_auc(truth, scores, average=ours, weight=repeats) == same(value)
        if ours == "ovo":
            assert assay.classify(truth, score=scores, weight=repeats)["roc_auc_ovo"].value == same(value)


@pytest.mark.parametrize("seed", SEEDS)
def test_two_classes(seed):
    rng = np.random.default_rng(seed)
    flags = rng.random(300) < 0.3
    score = (0.01 + 0.3 * flags + 0.6 * rng.random(300)).round(1 + seed % 3).clip(0.01)
    truth, weight, positive = (
        LABELS[seed](flags.astype(int)),
        weights(rng, seed, 300),
        LABELS[seed](np.array([1]))[0],
    )
    report = assay.classify(
        truth, score=score, weight=weight, positive=positive, max_fpr=0.2, interval="none"
    )
    pred = LABELS[seed]((score >= 0.5).astype(int))
    for name, function in (
        RATES | {"mcc": metrics.matthews_corrcoef, "kappa": metrics.cohen_kappa_score}
    ).items():
        value = function(flags, score >= 0.5, sample_weight=weight)
        ours = getattr(assay, name)(truth, pred, positive=positive, weight=weight)
        assert [ours, report[name].value] == same([value] * 2)
    for name, function in {
        "roc_auc": metrics.roc_auc_score,
        "average_precision": metrics.average_precision_score,
        "log_loss": metrics.log_loss,
        "brier": metrics.brier_score_loss,
    }.items():
        ours = getattr(assay, name)(truth, score, positive=positive, weight=weight)
        assert [ours, report[name].value] == same([function(flags, score, sample_weight=weight)] * 2)
    assert report["partial_auc"].value == same(
        metrics.roc_auc_score(flags, score, sample_weight=weight, max_fpr=0.2)
    )


@pytest.mark.parametrize("seed", range(6))
def test_several_labels_a_row(seed):
    rng = np.random.default_rng(seed)
    flags = rng.random((120, 5)) < 0.3
    flags[:, 0], flags[:, 1] = np.arange(120) % 2, 1 - np.arange(120) % 2
    score = (0.1 + 0.3 * flags + 0.5 * rng.random(flags.shape)).round(1)
    truth, pred, weight = flags.astype([bool, int, float][seed // 2]), score >= 0.5, weights(rng, seed, 120)
    report = assay.classify(truth, score=score, weight=weight, interval="none")
    for average in (*AVERAGES, "samples"):
        for name, function in RATES.items():
            value = function(truth, pred, average=average, sample_weight=weight, zero_division=0)
            assert getattr(assay, name)(truth, pred, average=average, weight=weight) == same(value)
            if name == "f1":
                assert report[f"f1_{average}"].value == same(value)
        for name, function in (
            ("roc_auc", metrics.roc_auc_score),
            ("average_precision", metrics.average_precision_score),
        ):
            if average != "samples" or seed < 2:
                value = function(truth, score, average=average, sample_weight=weight)
                assert getattr(assay, name)(truth, score, average=average, weight=weight) == same(value)
            if average != "samples":
                assert report[f"{name}_{average}"].value == same(value)
    value = metrics.accuracy_score(truth, pred, sample_weight=weight)
    assert [assay.accuracy(truth, pred, weight=weight), report["accuracy"].value] == same([value] * 2)
    assert report["hamming_loss"].value == same(metrics.hamming_loss(truth, pred, sample_weight=weight))
    spread = None if weight is None else weight.repeat(5)
    assert report["log_loss"].value == same(
        metrics.log_loss(flags.ravel(), score.ravel(), sample_weight=spread)
    )


@pytest.mark.parametrize("classes", [2, 100, 700, 3000])
@pytest.mark.parametrize("stray", [None, -1, 5000])
def test_long_columns_with_one_label_out_of_line(classes, stray):
    truth, pred = np.random.default_rng(0).integers(0, classes, (2, 600_000))
    if stray:
        pred[-2] = stray
    labels, codes = (
        np.unique([truth, pred], return_inverse=True) if stray else (range(classes), (truth, pred))
    )
    hits, truths = np.bincount(codes[0], codes[0] == codes[1], len(labels)), np.bincount(np.ravel(codes))
    assert assay.f1(truth, pred, average=None) == same(2 * hits / truths)


def test_a_wide_matrix():
    rng = np.random.default_rng(0)
    truth, scores = rng.permutation(3000) % 301, rng.dirichlet(np.ones(301), 3000)
    report = assay.classify(truth, score=scores, interval="none")
    assert report["brier"].value == same(metrics.brier_score_loss(truth, scores))
    assert report["top5_accuracy"].value == same(metrics.top_k_accuracy_score(truth, scores, k=5))
    assert "roc_auc_macro" not in report.metrics
    assert any("on request" in note for note in report.notes)
    each = [metrics.roc_auc_score(truth == code, scores[:, code]) for code in (0, 17, 300)]
    assert assay.roc_auc(truth, scores, average=None)[[0, 17, 300]] == same(each)
    asked = assay.classify(truth, score=scores, metrics=["roc_auc_macro"])
    assert asked["roc_auc_macro"].value == same(assay.roc_auc(truth, scores))
