"""A result as a pull request comment: the answer first, and the detail folded away."""

import re

from assay.core.result import Result
from assay.views import wording
from assay.views.entries import Entry, Sheet
from assay.views.names import with_short_names
from assay.views.sheets import BRIEF, detail_sheets, summary_sheets

# An underscore inside a word, and a bracket that opens no link, are inert already.
_MARKUP = re.compile(r"[\\`*<>|~&$#!]|(?<![^\W_])_|_(?![^\W_])|\](?=[(\[:])")
# A forge links these even when they are escaped, and a mention would notify somebody.
_LINKED = re.compile(r"@(?=\w)|(?:#|\bGH-)(?=\d)|:(?=//)|(?<=www)(?=\.)|:(?=[\w+-]+:)", re.IGNORECASE)


def to_markdown(result: Result) -> str:
    result = with_short_names(result)
    blocks = [f"### {escape(wording.heading(result))}"]
    if result.primary in result.comparison:
        blocks.append(f"**Verdict: {escape(wording.claim(result))}** ({escape(wording.grounds(result))}).")
    remarks = [
        f"- {'Passed' if gate.passed else '**FAILED**'}: {escape(wording.gate(gate))}"
        for gate in result.gates
    ]
    remarks += [f"- Note: {escape(wording.inert(note))}" for note in result.notes]
    blocks += ["\n".join(remarks)] if remarks else []
    for sheet in summary_sheets(result):
        blocks += [f"#### {escape(sheet.title)}", _table(sheet)]
    for sheet in detail_sheets(result, BRIEF):
        summary = sheet.title.replace("&", "&amp;").replace("<", "&lt;")
        blocks += [f"<details><summary>{summary}</summary>", _table(sheet), "</details>"]
    blocks.append(f"<sub>{escape(wording.inert(result.signature))}</sub>")
    return "\n\n".join(blocks) + "\n"


def escape(text: str) -> str:
    return _MARKUP.sub(r"\\\g<0>", _LINKED.sub("\\g<0>\N{WORD JOINER}", text))


def _entry(entry: Entry) -> str:
    text = escape(entry.text)
    if text and entry.tone in ("strong", "good", "bad"):
        text = f"**{text}**"
    return f"{text} {entry.interval}".strip()


def _table(sheet: Sheet) -> str:
    rule = ["---:" if sheet.is_numeric(index) else ":---" for index in range(len(sheet.header))]
    header, *rows = ([_entry(entry) for entry in row] for row in [sheet.header, *sheet.rows])
    table = "\n".join(f"| {' | '.join(cells)} |" for cells in [header, rule, *rows])
    return f"{table}\n\n<sub>{escape(' '.join(sheet.footnotes))}</sub>" if sheet.footnotes else table
