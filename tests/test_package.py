import re
import subprocess
import sys
from pathlib import Path

import pytest

import assay


def modules_loaded_by(code):
    program = f"import sys; {code}; print(*{{name.partition('.')[0] for name in sys.modules}})"
    return set(subprocess.check_output([sys.executable, "-c", program], text=True).split())


def test_the_stub_lists_exactly_the_public_names():
    stub = Path(assay.__file__).with_suffix(".pyi").read_text()
    homes = {name: module for module, name in re.findall(r"from (\S+) import (\w+) as", stub)}
    assert sorted(homes) == dir(assay)
    for name, module in homes.items():
        assert getattr(assay, name) is getattr(sys.modules[module], name)


def test_an_unknown_name_is_an_attribute_error():
    with pytest.raises(AttributeError, match="auroc"):
        assay.auroc  # noqa: B018


def test_a_number_or_a_report_loads_nothing_heavier_than_numpy():
    calls = "import assay; y = [0, 1] * 9; assay.roc_auc(y, y); assay.f1(y, y); assay.classify(y, score=y)"
    heavy = {"scipy", "polars", "pandas", "PIL", "matplotlib", "rich", "jinja2", "torch", "cyclopts"}
    assert not heavy & modules_loaded_by(calls)
