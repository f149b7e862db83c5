"""Names that were probably meant to be one."""

import unicodedata
from collections.abc import Iterable, Iterator

from assay.core.errors import a_few


def on_spellings(names: Iterable[object], kind: str) -> Iterator[str]:
    """A note, if some differ only in letter case, width or a full stop. `kind` is what they name."""
    spellings: dict[str, list[object]] = {}
    for name in names:
        spellings.setdefault(unicodedata.normalize("NFKC", str(name)).casefold().strip(" .。"), []).append(
            name
        )
    if twins := [name for alike in spellings.values() if len(alike) > 1 for name in alike]:
        yield f"These count as different {kind}, though they are spelt nearly alike: {a_few(twins, 6)}."
