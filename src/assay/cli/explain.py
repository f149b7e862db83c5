"""`assay explain`."""

import sys
from typing import Annotated

from cyclopts import Parameter

from assay.views import glossary
from assay.views.terminal import printable


def explain(*name: str, markdown: Annotated[bool, Parameter(negative=())] = False) -> int:
    """Say what a metric means: its formula, range, direction, synonyms and pitfalls.

    Parameters
    ----------
    name
        A metric's name or synonym, in English or Chinese. Without one, all metrics are listed.
    markdown
        Print the whole catalogue as Markdown.
    """
    text = glossary.page() if markdown else glossary.explain(" ".join(name)) if name else glossary.index()
    sys.stdout.write(printable(text, sys.stdout))
    return 0
