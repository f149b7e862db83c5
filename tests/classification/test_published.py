"""Figures that other projects and papers publish for these files."""

import json

import numpy as np
import polars as pl
import pytest
from support import run_assay

import assay


@pytest.fixture(scope="module")
def folder(reference_data):
    return reference_data / "classification"


@pytest.fixture(scope="module")
def check(folder):
    expected = json.loads((folder / "expected.json").read_text())

    def compare(file, name, ours, part=slice(None)):
        (entry,) = (entry for entry in expected[file]["checks"] if entry["name"].startswith(name))
        theirs = np.atleast_1d(entry["value"])[part]
        assert np.atleast_1d(ours) == pytest.approx(theirs, abs=max(entry["abs_tol"], 1e-12), rel=0)

    return compare


def report(folder, file, *options):
    return run_assay("classify", folder / file, *options, "--json").json()


def values(found, *names):
    return [found["metrics"][name]["value"] for name in names]


def test_asah(folder, check):
    options = ("--truth", "outcome", "--positive", "Poor")
    for score in ("wfns", "ndka", "s100b"):
        found = report(folder, "asah.csv", *options, "--score", score, "--max-fpr", 0.1, "--by", "gender")
        check("asah.csv", f"auc {score}", values(found, "roc_auc"))
        if score != "s100b":
            raw = 0.005 + (2 * values(found, "partial_auc")[0] - 1) * 0.095
            check("asah.csv", f"raw partial auc fpr<=0.1 {score}", raw)
        if score == "ndka":
            check("asah.csv", "slice", values(found["slices"]["gender=Female"], "roc_auc"), 0)
    for score, other in (("wfns", "s100b"), ("wfns", "ndka"), ("ndka", "s100b")):
        gap = report(folder, "asah.csv", *options, "--score", score, "--against", other)["comparison"][
            "roc_auc"
        ]
        check(
            "asah.csv", f"paired delong {score}-{other}", [gap["p"], gap["low"], gap["high"]], slice(1, None)
        )


def test_delong_variances(folder, check):
    table = pl.read_csv(folder / "asah.csv")
    for score in ("wfns", "ndka", "s100b"):
        (study,) = assay.classify(table["outcome"], score=table[score], positive="Poor").studies.values()
        check("asah.csv", f"delong variance {score}", study.evidence[0].read(None)[0].closed_form.variance)


def test_textbook_tables(folder, check):
    for other in ("alb", "tp"):
        found = report(folder, "delong1988.csv", "--truth", "popind", "--score", other, "--against", "kg")
        check("delong1988.csv", f"{other} [", values(found, "roc_auc"), 0)
        gap = found["comparison"]["roc_auc"]
        check(
            "delong1988.csv",
            f"paired {other}",
            [gap[key] for key in ("value", "p", "low", "high")],
            [0, 2, 3, 4],
        )
    found = report(folder, "hanley_mcneil1982.csv", "--truth", "abnormal", "--score", "rating")
    check("hanley_mcneil1982.csv", "mann-whitney", round(values(found, "roc_auc")[0] * 51 * 58, 6))
    found = report(
        folder, "altman_pathology.csv", "--truth", "pathology", "--pred", "scan", "--positive", "abnorm"
    )
    check("altman_pathology.csv", "[sensitivity", values(found, "recall", "specificity"))
    check("altman_pathology.csv", "[ppv", values(found, "precision", "npv"))


def test_fawcett(folder, check):
    options = ("fawcett2006.csv", "--truth", "label", "--score", "score", "--positive", "p", "--threshold")
    found = report(folder, *options, 0.54)
    check("fawcett2006.csv", "at threshold", values(found, "fpr", "recall", "accuracy"))
    check("fawcett2006.csv", "auc", values(found, "roc_auc"))
    check("fawcett2006.csv", "average precision", values(found, "average_precision"))
    tuned = report(folder, *options, "accuracy")
    check("fawcett2006.csv", "best accuracy", values(tuned, "accuracy"))
    assert values(tuned, "threshold") == [0.54]


def test_a_score_column_named_after_a_class_is_that_class(folder, check):
    found = report(folder, "two_class_example.csv", "--truth", "truth", "--score", "Class1")
    check("two_class_example.csv", "auc", values(found, "roc_auc"))
    check("two_class_example.csv", "[accuracy", values(found, "accuracy", "kappa"))
    check("two_class_example.csv", "brier", values(found, "brier"))
    check("two_class_example.csv", "average precision", values(found, "average_precision"))
    both = report(folder, "two_class_example.csv", "--truth", "truth", "--score", "Class*")
    check("two_class_example.csv", "brier", values(both, "brier"))


def test_columns_that_are_not_in_sorted_order(folder, check):
    found = report(folder, "hpc_cv.csv", "--truth", "obs", "--score", "VF,F,M,L", "--by", "Resample")
    assert values(found, "roc_auc_ovo") == pytest.approx([0.829], abs=5e-4)
    check("hpc_cv.csv", "precision", values(found, "precision_macro", "precision_micro"))
    check(
        "hpc_cv.csv",
        "ovo macro auc per",
        [values(part, "roc_auc_ovo")[0] for part in found["slices"].values()],
    )
    check("hpc_cv.csv", "macro average", values(found, "average_precision_macro"))
    check("hpc_cv.csv", "multiclass brier", values(found, "brier")[0] / 2)
    check("hpc_cv.csv", "ovr micro", values(found, "roc_auc_micro"))
    check("hpc_cv.csv", "mcc", values(found, "mcc"))
    late = pl.read_csv(folder / "hpc_cv.csv").filter(pl.col("Resample") > "Fold05")
    check(
        "hpc_cv.csv",
        "ovo macro auc folds",
        assay.roc_auc(late["obs"], late["VF", "F", "M", "L"], average="ovo"),
    )


TOP_1 = ("--truth", "true_label", "--pred", "pred_label", "--confidence", "confidence")


@pytest.mark.parametrize("model", ["resnet101", "densenet161", "resnext101_32x8d"])
def test_imagenet(folder, check, model):
    found = report(folder, file := f"imagenet_{model}.csv", *TOP_1, "--bins", 10, "--interval", "none")
    check(file, "top-1", values(found, "top1_accuracy"))
    check(file, "ece", values(found, "ece"))


def test_two_imagenet_models_cannot_be_told_apart(folder, check):
    other = ("--against-file", folder / "imagenet_densenet161.csv", "--metrics", "accuracy")
    gap = report(folder, "imagenet_resnet101.csv", *TOP_1, *other)["comparison"]["accuracy"]
    check("imagenet_resnet101.csv", "mcnemar", gap["p"], 2)
    assert gap["verdict"] == "inconclusive"


@pytest.mark.parametrize("file", ["cifar10_resnet110.csv", "cifar10_densenet40.csv"])
def test_cifar_calibration(folder, check, file):
    found = report(folder, file, *TOP_1, "--metrics", "accuracy,ece,mce")
    check(file, "accuracy", values(found, "accuracy"))
    check(file, "[ece", values(found, "ece", "mce"))


def test_probabilities_as_they_were_saved(folder, check):
    found = report(
        folder, file := "cifar10_cleanlab_probs.csv", "--truth", "label", "--score", "p*", "--top-k", "1,2,5"
    )
    check(file, "top-k", values(found, "top1_accuracy", "top2_accuracy", "top5_accuracy"))
    check(file, "ovr auc", values(found, "roc_auc_macro", "roc_auc_micro"))
    check(file, "log loss", values(found, "log_loss"))
    for score in ("p1", "p*"):
        found = report(folder, file := "imdb_cleanlab_probs.csv", "--truth", "label", "--score", score)
        check(file, "auc", values(found, "roc_auc"))
        check(file, "average precision", values(found, "average_precision"))
        assert 0.2 < values(found, "log_loss")[0] < 0.4
