import polars as pl
import pytest
from support import EXAMPLES, run_assay

import assay

CANCER, DIGITS = (EXAMPLES / "classification" / name for name in ("breast_cancer.csv", "digits.csv"))
BINARY = ("--truth", "malignant", "--score", "logistic")


def test_the_demo_ends_in_a_verdict():
    run = run_assay("classify", CANCER, *BINARY, "--against", "tree", "--by", "texture")
    assert run.status == 0
    assert run.stdout.split("\n\n")[-1].startswith("Verdict: logistic is better than tree")


def test_the_command_gives_what_the_library_does():
    table = pl.read_csv(DIGITS)
    ours, theirs = (table.select(pl.col(f"^{model}_.*$")) for model in ("logistic", "bayes"))
    report = assay.classify(
        table["digit"], score=ours, against={"bayes": theirs}, name="logistic", beta=2, top_k=3
    )
    options = ("--truth", "digit", "--score", "logistic_*", "--against", "bayes_*", "--beta", 2, "--top-k", 3)
    assert run_assay("classify", DIGITS, *options, "--json").json() == report.to_dict()


def test_two_tables_in_different_orders_are_joined_by_id(tmp_path):
    table = pl.read_csv(CANCER)
    table["id", "malignant"].write_csv(truth := tmp_path / "truth.csv")
    table["id", "logistic"].reverse().write_parquet(new := tmp_path / "new.parquet")
    table.select("id", logistic="tree").sort("logistic").write_csv(old := tmp_path / "old.csv")
    joined = run_assay("classify", truth, new, "--id", "id", *BINARY, "--against-file", old, "--json").json()
    single = run_assay("classify", CANCER, *BINARY, "--against", "tree", "--json").json()
    assert (joined["metrics"], joined["comparison"]) == (single["metrics"], single["comparison"])
    assert (joined["model"], joined["rivals"][0]["name"]) == ("new", "old")


def test_labels_name_columns_that_have_other_names(tmp_path):
    (path := tmp_path / "t.csv").write_text("y,a,b,c\n7,.8,.1,.1\n3,.1,.8,.1\n5,.1,.1,.8\n")
    found = run_assay("classify", path, "--truth", "y", "--score", "*", "--labels", "7,3,5", "--json").json()
    assert found["metrics"]["accuracy"]["value"] == 1
    assert list(found["per_class"]) == ["7", "3", "5"]


def test_several_labels_a_row(tmp_path):
    (path := tmp_path / "t.csv").write_text(
        "is_猫,is_狗,p_狗,p_猫\n1,0,.1,.9\n1,1,.2,.8\n0,1,.7,.3\n", encoding="utf-8"
    )
    found = run_assay("classify", path, "--truth", "is_*", "--score", "p_*", "--json").json()
    assert {label: figures["recall"]["value"] for label, figures in found["per_class"].items()} == {
        "猫": 1,
        "狗": 0.5,
    }


def test_a_failed_gate_sets_the_status():
    assert run_assay("classify", CANCER, *BINARY, "--require", "recall.low>=0.9").status == 0
    assert run_assay("classify", CANCER, *BINARY, "--require", "recall.low>=0.99").status == 1


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (("--truth", "malignant"), "--score, --logits or --pred"),
        (("--truth", "label", "--score", "tree"), "its columns are 'id', 'malignant'"),
        (("--truth", "logistic", "--score", "malignant"), "swapped"),
        (("--truth", "texture", "--score", "tree"), "--positive"),
        (("--truth", "malignant", "--score", "logistic,tree"), "not named after"),
        (("--truth", "malignant", "--pred", "tree", "--confidence", "logistic"), "as score"),
        (("--truth", "malignant", "--pred", "malignant", "--confidence", "id"), "line 4"),
        ((*BINARY, "--threshold", "recall"), "in quotes"),
        ((*BINARY, "--top-k", "one"), "whole numbers"),
    ],
)
def test_bad_input_ends_in_one_line(options, message):
    run = run_assay("classify", CANCER, *options)
    assert (run.status, run.stdout, run.stderr.count("\n")) == (2, "", 1)
    assert message in run.stderr
