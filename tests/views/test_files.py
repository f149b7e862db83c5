import os
import stat
import threading

import pytest
from support import run_assay

import assay
from assay.core.errors import InputError
from assay.views.files import write_whole


def test_a_replaced_file_keeps_its_permissions_and_its_links(tmp_path):
    real, link = tmp_path / "real.html", tmp_path / "link.html"
    real.write_text("old")
    real.chmod(0o640)
    link.symlink_to(real)
    write_whole(link, "猫")
    assert link.is_symlink()
    assert real.read_bytes() == "猫".encode()
    assert stat.S_IMODE(real.stat().st_mode) == 0o640


@pytest.mark.parametrize("failure", [OSError(28, "No space left on device"), KeyboardInterrupt()])
def test_a_failed_write_leaves_the_old_file_and_nothing_else(tmp_path, monkeypatch, failure):
    def fail(_):
        raise failure

    path = tmp_path / "report.html"
    path.write_text("old")
    monkeypatch.setattr(os, "fsync", fail)
    with pytest.raises(InputError if isinstance(failure, OSError) else KeyboardInterrupt):
        write_whole(path, "new")
    assert [(each.name, each.read_text()) for each in tmp_path.iterdir()] == [("report.html", "old")]


@pytest.mark.parametrize("alias", [None, os.symlink, os.link])
def test_an_input_is_never_overwritten_under_any_name(tmp_path, alias):
    source = target = tmp_path / "scores.csv"
    source.write_text("data")
    if alias:
        alias(source, target := tmp_path / "report.html")
    with pytest.raises(InputError, match="is an input"):
        write_whole(target, "report", [source])
    assert source.read_text() == "data"


def test_a_file_in_an_input_folder_is_kept(tmp_path):
    (tmp_path / "roc.png").write_text("a mask")
    with pytest.raises(InputError, match="input folder"):
        write_whole(tmp_path / "roc.png", "a plot", [tmp_path])


@pytest.mark.parametrize(
    ("name", "cause"),
    [(".", "is a folder"), ("absent/a.html", "there is no folder"), ("x" * 300, "too long")],
)
def test_a_bad_place_is_named(tmp_path, name, cause):
    with pytest.raises(InputError, match=cause):
        write_whole(tmp_path / name, "report")


@pytest.mark.parametrize("option", ["--html", "--markdown"])
def test_an_input_that_a_pattern_matches_is_kept(tmp_path, option):
    for name in "ab":
        (tmp_path / f"{name}.csv").write_text("t,p\n0,0\n1,1\n")
    run = run_assay("classify", tmp_path / "*.csv", "--truth", "t", "--pred", "p", option, tmp_path / "a.csv")
    assert (run.status, (tmp_path / "a.csv").read_text()) == (2, "t,p\n0,0\n1,1\n")


@pytest.mark.parametrize("view", ["to_html", "to_markdown"])
def test_a_report_replaces_only_a_report(tmp_path, view):
    write = getattr(assay.classify([0, 1], pred=[0, 1]), view)
    for name, old in {"truth.json": "[]", "any.md": "old", "empty": "", "earlier.txt": write()}.items():
        (tmp_path / name).write_text(old, "utf-8")
    (tmp_path / "link.md").symlink_to(tmp_path / "truth.json")
    for name in ("truth.json", "link.md"):
        with pytest.raises(InputError, match="may be an input"):
            write(tmp_path / name)
    for name in ("any.md", "empty", "earlier.txt"):
        assert write(tmp_path / name) == (tmp_path / name).read_text("utf-8")


def test_a_bad_folder_for_plots_is_refused_before_anything_is_written(tmp_path):
    (table := tmp_path / "a.csv").write_text("t,p\n0,0\n1,1\n")
    outputs = ["--markdown", tmp_path / "a.md", "--plots", table / "plots"]
    assert run_assay("classify", table, "--truth", "t", "--pred", "p", *outputs).status == 2
    assert list(tmp_path.iterdir()) == [table]


def test_a_pipe_is_written_to_and_not_replaced(tmp_path):
    pipe, received = tmp_path / "pipe", []
    os.mkfifo(pipe)
    reader = threading.Thread(target=lambda: received.append(pipe.read_text()), daemon=True)
    reader.start()
    write_whole(pipe, "report")
    reader.join(5)
    assert received == ["report"]
    assert pipe.is_fifo()
