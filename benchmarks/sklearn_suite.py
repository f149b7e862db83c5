"""Runs the installed scikit-learn's own metric tests against `assay.compat.sklearn`.

    python -m benchmarks.sklearn_suite [pytest's options]

Only cases that call one of our functions count. Exits with 1 if fewer than 90% of them pass.
"""

import sys
import tempfile
from collections import Counter
from functools import wraps
from pathlib import Path

import pytest
from sklearn import metrics

from assay.compat import sklearn as ours

FILES = ("test_classification.py", "test_ranking.py", "test_common.py")
LEAST_SHARE = 0.9


def without_wording(expectation):
    """`pytest.raises` or `pytest.warns`, which still checks the class but no longer the message."""
    return lambda *arguments, match=None, **options: expectation(*arguments, **options)


class Tally:
    def __init__(self):
        self.reached = False
        self.passed = 0
        self.failures = Counter()

    def watched(self, function):
        @wraps(function)
        def call(*arguments, **options):
            self.reached = True
            return function(*arguments, **options)

        return call

    def pytest_runtest_setup(self):
        self.reached = False

    def pytest_runtest_makereport(self, item, call):
        if call.when != "call" or not self.reached:
            return
        if call.excinfo is None:
            self.passed += 1
        elif not call.excinfo.errisinstance(pytest.skip.Exception):
            self.failures[item.originalname, kind_of(call.excinfo)] += 1


def kind_of(failure):
    text = str(failure.value)
    if text.startswith("DID NOT"):
        return "no warning" if "WARN" in text else "accepted"
    if failure.errisinstance(AssertionError):
        return "another value or wording"
    return "a warning" if failure.errisinstance(Warning) else f"refused with {failure.typename}"


def main(options):
    tally = Tally()
    for name in set(ours.__all__) & set(metrics.__all__):
        setattr(metrics, name, tally.watched(getattr(ours, name)))
    pytest.raises, pytest.warns = without_wording(pytest.raises), without_wording(pytest.warns)
    files = [str(Path(metrics.__file__).parent / "tests" / name) for name in FILES]
    with tempfile.TemporaryDirectory() as empty:
        quiet = ["-qq", "--tb=no", "-rN", "--disable-warnings", "-p", "no:cacheprovider", "--rootdir", empty]
        status = pytest.main([*quiet, *options, *files], plugins=[tally])
    if status not in (pytest.ExitCode.OK, pytest.ExitCode.TESTS_FAILED):
        return status
    for (test, kind), count in sorted(tally.failures.items(), key=lambda entry: entry[0][::-1]):
        print(f"{count:4}  {kind}: {test}")
    cases = tally.passed + tally.failures.total()
    print(f"{tally.passed:,} of the {cases:,} cases that reach assay pass: {tally.passed / cases:.1%}")
    return int(tally.passed < LEAST_SHARE * cases)


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
