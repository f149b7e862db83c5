import csv
import gzip
import io
import json
import sys

import numpy as np
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st
from support import need

from assay.core.errors import InputError
from assay.readers import sources
from assay.readers.delimited import read_delimited
from assay.readers.tables import join_tables, read_table

CLEAN = "id,truth,score\n1,猫,0.25\n2,dog,-1.5\n3,猫,1e-12\n"
ROWS = {"id": [1, 2, 3], "truth": ["猫", "dog", "猫"], "score": [0.25, -1.5, 1e-12]}
RECORDS = pl.DataFrame(ROWS).to_dicts()


@pytest.fixture
def table(tmp_path):
    def write(content, name="t.csv"):
        (tmp_path / name).write_bytes(content.encode() if isinstance(content, str) else content)
        return read_table(tmp_path / name)

    return write


def contents(table):
    return {
        "id": list(table.keys("id")),
        "truth": list(table.labels("truth")),
        "score": list(table.numbers("score")),
    }


def parquet(frame):
    frame.write_parquet(stream := io.BytesIO())
    return stream.getvalue()


def workbook(top=0, **sheets):
    with need("xlsxwriter").Workbook(stream := io.BytesIO()) as book:
        for title, rows in sheets.items():
            sheet = book.add_worksheet(title)
            for index, row in enumerate(rows):
                sheet.write_row(top + index, top, row)
    return stream.getvalue()


GRID = [list(ROWS), *zip(*ROWS.values(), strict=True)]
SAVED_AS = {
    "clean": CLEAN,
    "tabs": CLEAN.replace(",", "\t"),
    "bars": CLEAN.replace(",", "|"),
    "spaces": CLEAN.replace(",", "   "),
    "decimal commas": CLEAN.replace(",", ";").replace(".", ","),
    "sep line": "sep=;\n" + CLEAN.replace(",", ";"),
    "byte-order mark": CLEAN.encode("utf-8-sig"),
    "UTF-16": CLEAN.replace(",", "\t").encode("utf-16"),
    "CRLF": CLEAN.replace("\n", "\r\n"),
    "CR": CLEAN.replace("\n", "\r"),
    "blank rows": "\n" + CLEAN.replace("\n", "\n\n  \n,,\n"),
    "title": "Results of run 7, final\n\n" + CLEAN,
    "padded title": "Results,,\nModel:,a,\n,,\n" + CLEAN,
    "stray spaces": CLEAN.replace(",", " , ").replace("\n", " \n"),
    "quotes after spaces": CLEAN.replace(",dog", ', "dog"'),
    "header case": CLEAN.replace("id,truth,score", "ID, Truth ,SCORE"),
    "NumPy header": "# " + CLEAN,
    "trailing separators": CLEAN.replace("\n", ",\n"),
    "trailing separators on data": CLEAN.replace("\n", ",\n").replace(",\n", "\n", 1),
    "pandas index": ",id,truth,score\n0,1,猫,0.25\n1,2,dog,-1.5\n2,3.0,猫,1e-12",
    "stray quotes": 'id,truth,score,note\n1,猫,0.25,5" disk\n2,dog,-1.5,\n3,猫,1e-12,3" disk\n',
    "typeset minus": CLEAN.replace("-1.5", "−１.５"),
    "gzip": gzip.compress(CLEAN.encode()),
    "JSON Lines": "\n\n".join(map(json.dumps, RECORDS)),
    "JSON array": json.dumps(RECORDS, indent=1),
    "Parquet": parquet(pl.DataFrame(ROWS).cast({"truth": pl.Categorical})),
}


@pytest.mark.parametrize("form", SAVED_AS)
def test_every_way_of_saving_gives_the_clean_result(table, form):
    assert contents(table(SAVED_AS[form])) == ROWS


def test_standard_input(monkeypatch):
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(SAVED_AS["gzip"])))
    read = read_table("-")
    assert (read.name, contents(read)) == ("standard input", ROWS)


def test_workbook_keeps_every_digit_under_a_title(table):
    assert contents(table(workbook(2, Notes=[["Read me"]], Data=[["Results"], [], *GRID]))) == ROWS


def test_workbook_errors_name_the_row_as_excel_numbers_it(table):
    with pytest.raises(InputError, match="row 7: 'score' is 'x'"):
        table(workbook(2, Data=[*GRID, [4, "dog", "x"]])).numbers("score")


def test_workbook_with_two_tables_asks_which(table, tmp_path):
    with pytest.raises(InputError, match=r"b\.xlsx#Old"):
        table(workbook(Old=GRID[:2], New=GRID), "b.xlsx")
    assert contents(read_table(f"{tmp_path}/b.xlsx#New")) == ROWS


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("", "is empty"),
        (b"\xef\xbb\xbf", "is empty"),
        (",,\n,,\n", "is empty"),
        ("id,truth,score\n", "no rows"),
        ("1,cat,0.5\n2,dog,0.5\n", "header row missing"),
        ("truth,score\n1,cat,0.5\n2,dog,0.5\n", "line 2: 3 values under 2"),
        (CLEAN + "4,dog,0,5\n", "line 5: 4 values under 3"),
        (CLEAN + "4,do", "line 5: 2 values under 3"),
        (CLEAN + '4,"dog,1\n5,cat,1\n', "line 5: a quoted value"),
        (CLEAN + "9,dog,1\n" * 200 + '4,"dog,1\n5,"cat,1\n', "line 205: a quoted value"),
        (CLEAN + CLEAN, "line 5: the header appears again"),
        (CLEAN + "Total,3,-1.25\n", "line 5: .* totals"),
        (CLEAN + "\n4,dog,n/a\n", "t.csv, line 6: 'score' is 'n/a'"),
        (CLEAN + '4,"two\nlines",1\n5,dog,\n', "line 7: 'score' is blank"),
        (CLEAN + "4,dog,NaN\n", "line 5: 'score' is 'NaN'"),
        (CLEAN + "4, ,1\n", "line 5: 'truth' is blank"),
        ("id,truth,score\n1,0,1\n2,NA,1\n", "line 3: 'truth' is 'NA'"),
        ('id,truth,score\n1,a,"1,234"\n', "decimals or thousands"),
        ("id,truth,score,score\n1,a,1,2\n", "more than one column called 'score'"),
        ("id,Truth,TRUTH,score\n1,a,b,2\n", "could be any of"),
        ("id,label,score\n1,a,1\n", "no column 'truth'; its columns are 'id', 'label', 'score'"),
        (CLEAN.replace("猫", "狗").encode("gbk"), "line 2: this is not UTF-8"),
        (SAVED_AS["gzip"][:-9], "cut-short gzip"),
        (SAVED_AS["Parquet"][:-9], "cut-short Parquet"),
        (b"PK\x03\x04junk", "not a readable xlsx"),
        (b"\x89PNG\r\n", "not a table"),
        ('{"id": 1}\n\n{"id": 2', "line 3: not valid JSON"),
        ('{"id": 1}\n{"id": NaN}', "line 2: JSON has no NaN"),
        ('{"id": 1, "truth": 1, "score": 1}\n\n{"id": 2, "truth": 1}', "line 3: 'score' is blank"),
        ('{"id": 1, "truth": 1, "score": [1, 2]}', "its own column"),
    ],
    ids=lambda value: value if isinstance(value, str) and "\n" not in value else "",
)
def test_bad_input_names_its_cause_in_one_line(table, content, message):
    with pytest.raises(InputError, match=message) as caught:
        contents(table(content))
    assert "\n" not in str(caught.value)


def test_unreadable_paths(tmp_path):
    for path in (tmp_path, tmp_path / "absent.csv"):
        with pytest.raises(InputError, match="cannot read"):
            read_table(path)


def test_gzip_has_a_limit(table, monkeypatch):
    monkeypatch.setattr(sources, "MOST_UNPACKED_BYTES", 10)
    with pytest.raises(InputError, match="unpacks to more than"):
        table(SAVED_AS["gzip"])


def one_column(table, cells):
    return table("x,y\n" + "".join(f"{cell},0\n" for cell in cells))


@pytest.mark.parametrize(
    ("cells", "expected"),
    [
        (["1", "1.0", " 0"], [1, 1, 0]),
        (["0.5", "1"], [0.5, 1.0]),
        (["TRUE", "false"], [True, False]),
        (["NA", "None", "EU"], ["NA", "None", "EU"]),
        (["1", "1.0", "other"], ["1", "1", "other"]),
        (["inf", "sup"], ["inf", "sup"]),
        ([str(10**20), str(10**20 + 1)], [str(10**20), str(10**20 + 1)]),
        (["caf\u00e9", "cafe\u0301"], ["café", "café"]),
    ],
)
def test_labels(table, cells, expected):
    assert repr(pl.Series(one_column(table, cells).labels("x")).to_list()) == repr(expected)


@pytest.mark.parametrize(
    ("cells", "expected"),
    [
        (["7", "8.0"], [7, 8]),
        (["007", "7"], ["007", "7"]),
        (["1.1", "1.10"], ["1.1", "1.10"]),
        (["1e3", "1000"], ["1e3", "1000"]),
        ([2**53, 2**53 + 1], [2**53, 2**53 + 1]),
        (["north", "", " "], ["north", "(blank)", "(blank)"]),
    ],
)
def test_keys_are_never_merged_by_accident(table, cells, expected):
    assert pl.Series(one_column(table, cells).keys("x")).to_list() == expected


def test_lists_and_patterns(table):
    read = table('p2,p10,P1,"a,b",q[0],^.*$\n1,2,3,4,5,6\n')
    assert read.match("p*") == ["p2", "p10"]
    assert read.match("p1, p2") == ["P1", "p2"]
    assert read.match("a,b") + read.match("q[0]") == ["a,b", "q[0]"]
    assert [read.numbers(name)[0] for name in ("^.*$", "p1", "p2")] == [6, 3, 1]
    with pytest.raises(InputError, match="matches 'z"):
        read.match("z*")
    with pytest.raises(InputError, match="twice"):
        read.match("p2,p*")


def test_numbers_round_trip_exactly(table):
    values = np.random.default_rng(0).normal(size=2000) * np.logspace(-300, 300, 2000)
    assert np.array_equal(one_column(table, values.tolist()).numbers("x"), values)


@given(st.lists(st.text('a ,;"\n\t', max_size=5), min_size=1, max_size=8), st.sampled_from(",;\t"))
def test_awkward_text_never_costs_a_row(notes, separator):
    rows = [[str(index), note, "0.5"] for index, note in enumerate(notes)]
    csv.writer(text := io.StringIO(), delimiter=separator).writerows([["id", "note", "score"], *rows])
    cells = read_delimited(text.getvalue().encode(), "t").frame.collect().fill_null("").rows()
    assert [[cell.strip() for cell in row] for row in cells] == [
        [cell.strip() for cell in row] for row in rows
    ]


def test_join_aligns_rows_and_counts_an_identical_repeat_once(table):
    truth, scores = join_tables(
        table("id,x\n1,10\n2,20\n1,10\n3,30\n"), table("ID,x\n3.0,3\n1,1\n2,oops\n3.0,3\n", "p.csv"), "id"
    )
    assert truth.numbers("x").tolist() == [10, 20, 30]
    assert list(scores.labels("x")) == ["1", "oops", "3"]
    with pytest.raises(InputError, match=r"p\.csv, line 4"):
        scores.numbers("x")


@pytest.mark.parametrize(
    ("rows", "message"),
    [
        ("1,0\n", r"lacks 1 of the ids \(2\)"),
        ("1,0\n2,0\n3,0\n", r"has 1 that the truth lacks \(3\)"),
        ("1,0\n02,0\n", r"\('2'\) and has 1 .*\('02'\)"),
        ("1,0\n2,0\n1,5\n", "line 4 has the id of line 2"),
        ("1,0\n,0\n", "line 3: 'id' is blank"),
    ],
)
def test_join_refuses_ids_that_do_not_pair(table, rows, message):
    with pytest.raises(InputError, match=message):
        join_tables(table("id,truth\n1,a\n2,b\n"), table("id,score\n" + rows, "p.csv"), "id")


def test_a_comment_above_json_lines_is_named(tmp_path):
    (path := tmp_path / "rows.jsonl").write_text('// run 7\n{"y": 1, "p": 0.5}\n')
    with pytest.raises(InputError, match="line 1: not valid JSON"):
        read_table(path)
