import csv
import gzip
import io

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from openpyxl import Workbook

from factorome import InputError
from factorome.io.tables import cells as parser
from factorome.io.tables.source import Source

CLEAN = "sample,group,day\ns1,a,1\n001,Zoë,2\nNA,b,10\n"
EXPECTED = [["sample", "group", "day"], ["s1", "a", "1"], ["001", "Zoë", "2"], ["NA", "b", "10"]]


def write(tmp_path, text, name="table.csv", encoding="utf-8"):
    path = tmp_path / name
    path.write_bytes(text.encode(encoding))
    return path


def read_table(path, separator=None, header=None, **opening):
    return parser.parse(Source.open(path, **opening), separator, header).to_frame()


def listed(table):
    return [list(table.columns), *table.to_numpy().tolist()]


def workbook(path, **sheets):
    book = Workbook()
    book.remove(book.active)
    for name, rows in sheets.items():
        sheet = book.create_sheet(name)
        for row in rows:
            sheet.append(row)
    book.save(path)
    return book


SAVED_AS = {
    "tabs": CLEAN.replace(",", "\t"),
    "semicolons": CLEAN.replace(",", ";"),
    "aligned with spaces": CLEAN.replace(",", "   "),
    "space after commas": CLEAN.replace(",", ", ").replace("Zoë", '"Zoë"'),
    "Windows line ends": CLEAN.replace("\n", "\r\n"),
    "old Mac line ends": CLEAN.replace("\n", "\r"),
    "byte-order mark": "\ufeff" + CLEAN,
    "decomposed accents": CLEAN.replace("ë", "e\u0308"),
    "title": "Samples of the trial\n\n" + CLEAN,
    "title padded by Excel": "Samples of the trial,,\n,,\n" + CLEAN,
    "export details": "Exported,Monday\nBy,the core facility\n\n" + CLEAN,
    "comments": '# made with "a tool, version 2\n# one, two, three\n' + CLEAN + "# end\n",
    "many comments": "# note\n" * 200 + CLEAN,
    "commented header": "#" + CLEAN,
    "Excel's separator line": "sep=;\n" + CLEAN.replace(",", ";"),
    "empty rows": CLEAN.replace("\n", "\n\n,,\n  \n"),
    "trailing separators": CLEAN.replace("\n", ",\n"),
    "no last line end": CLEAN.rstrip(),
}


@pytest.mark.parametrize("form", SAVED_AS)
def test_every_way_of_saving_gives_the_same_table(tmp_path, form):
    assert listed(read_table(write(tmp_path, SAVED_AS[form]))) == EXPECTED


@pytest.mark.parametrize("encoding", ["cp1252", "utf-16-le"])
def test_another_encoding_is_refused_until_it_is_named(tmp_path, encoding):
    path = write(tmp_path, CLEAN, encoding=encoding)
    with pytest.raises(InputError, match=r"not UTF-8.*encoding="):
        read_table(path)
    assert listed(read_table(path, encoding=encoding)) == EXPECTED


@pytest.mark.parametrize("encoding", ["utf-16-le", "utf-16-be", "utf-8"])
@pytest.mark.parametrize("named", [None, "cp1252"])
def test_a_byte_order_mark_settles_the_encoding(tmp_path, encoding, named):
    text = "\ufeff" + SAVED_AS["tabs"].replace("\n", "\r\n")
    assert listed(read_table(write(tmp_path, text, encoding=encoding), encoding=named)) == EXPECTED


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "is empty"),
        ("a,b,c\n", "no rows below its header"),
        (CLEAN + "s4,a", "Line 5 .* 's4', has 2 cells .* truncated"),
        (CLEAN.replace("a,1", "a,b,1"), "Line 2 .* has 4 cells"),
        (CLEAN.replace(",a,1", ',a,"1'), "Line 2 .* quote"),
        (CLEAN.replace(",a,1", ',a,"1').replace(",b,10", ',b,"10'), "Line 2 .* quote"),
    ],
)
def test_a_broken_table_is_refused_by_line(tmp_path, text, message):
    with pytest.raises(InputError, match=message):
        read_table(write(tmp_path, text))


def test_gzip_is_read_and_its_truncation_is_noticed(tmp_path):
    path = tmp_path / "table.csv.GZ"
    path.write_bytes(gzip.compress(CLEAN.encode()))
    assert listed(read_table(path)) == EXPECTED
    path.write_bytes(path.read_bytes()[:-6])
    with pytest.raises(InputError, match="truncated"):
        read_table(path)


@pytest.mark.parametrize(
    "text",
    ["Our mice\nmouse,arm\nm1,a\nm2,b\n", "Mice\nmouse,arm\nm1,1\nm2,2\n", "arm\nm1,a\nm2,b\n"],
)
def test_a_title_over_two_columns_is_told_from_a_short_header(tmp_path, text):
    table = read_table(write(tmp_path, text))
    assert (table.columns[1], table.iloc[:, 0].tolist()) == ("arm", ["m1", "m2"])


def test_the_header_can_be_placed_or_absent(tmp_path):
    path = write(tmp_path, "x,y,z\n" + CLEAN)
    assert listed(read_table(path, header=2)) == EXPECTED
    assert listed(read_table(path, header=0)) == [["", "", ""], ["x", "y", "z"], *EXPECTED]


@settings(max_examples=60, deadline=None, derandomize=True)
@given(
    st.lists(st.lists(st.text('ab1,;"\n é', max_size=5), min_size=2, max_size=2), min_size=1),
    st.sampled_from(",;\t"),
)
def test_whatever_csv_writes_comes_back_across_block_ends(tmp_path_factory, cells, separator):
    rows = [["name", "x", "y"], *([f"g{i}", *row] for i, row in enumerate(cells))]
    text = io.StringIO()
    csv.writer(text, delimiter=separator).writerows(rows)
    path = write(tmp_path_factory.mktemp("csv"), text.getvalue())
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(parser, "_BLOCK_ROWS", 2)
        patch.setattr(parser, "_BLOCK_CELLS", 1)
        table = read_table(path, separator=separator)
    assert listed(table) == [[cell.strip() for cell in row] for row in rows]


def test_a_workbook_gives_its_one_table_wherever_it_stands(tmp_path):
    path = tmp_path / "book.xlsx"
    rows = [[None, "A title"], [], *([None, *row] for row in EXPECTED)]
    rows[-1][-1] = 10
    workbook(path, notes=[["Read me"], ["first"]], samples=rows)
    assert listed(read_table(path)) == EXPECTED


def test_a_workbook_of_several_tables_needs_a_sheet(tmp_path):
    path = tmp_path / "book.xlsx"
    workbook(path, old=[["a", "b"], [1, 2]], new=EXPECTED)
    with pytest.raises(InputError, match="sheet=` as one of: old, new"):
        read_table(path)
    with pytest.raises(InputError, match="no sheet 'newer'"):
        read_table(path, sheet="newer")
    assert listed(read_table(path, sheet="new")) == EXPECTED


def test_a_cell_merged_down_a_column_fills_its_rows(tmp_path):
    path = tmp_path / "book.xlsx"
    book = workbook(path, samples=[["sample", "colony"], ["s1", "A"], ["s2", None], ["s3", "B"]])
    book["samples"].merge_cells("B2:B3")
    book.save(path)
    assert read_table(path)["colony"].tolist() == ["A", "A", "B"]


def test_text_that_is_named_xls_is_read_as_text(tmp_path):
    assert listed(read_table(write(tmp_path, SAVED_AS["tabs"], "table.xls"))) == EXPECTED


def test_rows_may_differ_in_length(tmp_path):
    path = write(tmp_path, "set one\t\tA\tB\t\t\r\n\r\nset two\tna\tC\r\n", "sets.gmt")
    assert Source.open(path).rows("\t") == [["set one", "", "A", "B"], ["set two", "na", "C"]]
