"""Large tables take a compiled path, which must read just what the path of small ones reads."""

import warnings

import numpy as np
import pandas as pd
import pytest

import factorome as fo
from factorome.io.tables import cells
from factorome.io.tables.scanner import scan


def test_every_number_is_rounded_as_python_rounds_it():
    rng = np.random.default_rng(0)
    numbers = rng.normal(size=4000) * 10.0 ** rng.integers(-9, 18, 4000)
    forms = ["{:.0f}", "{:.3f}", "{:.9f}", "{:.15g}", "{!r}", "{:+.2E}"]
    written = [form.format(x) for x in numbers.tolist() for form in forms]
    written += ["5.", ".5", "-.5", "007", "9007199254740993", "1e400", "1e-400", "-inf"]
    for separator, mark in (",.", ";,"):
        out = np.empty((1, len(written)))
        row = separator.join(['"a,;""é"', *(x.replace(".", mark) for x in written)])
        assert scan([row], separator, mark, 1, out) == [f'"a,;""é"{separator}']
        np.testing.assert_array_equal(out[0], [float(x) for x in written])


@pytest.mark.parametrize("cell", ["-", ".", "1.2.3", "1,5", "1-2", "1e", "0x1F", "word", '"1;2"'])
def test_the_scanner_gives_up_on_what_is_no_number(cell):
    assert scan([f"g;1;{cell}"], ";", ".", 1, np.empty((1, 2))) is None


@pytest.mark.parametrize("row", ["g;1", '"g;1;2', "g"])
def test_the_scanner_stops_at_the_end_of_a_short_row(row):
    assert scan([row], ";", ".", 1, np.empty((1, 2))) is None


def outcome(path, **options):
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        try:
            data = fo.read(path, **options)
        except fo.InputError as error:
            return str(error), pd.DataFrame()
    return [data.uns["factorome_read"], *(str(w.message) for w in caught)], data.to_df()


@pytest.mark.parametrize("late", ["3", "NA", "", "2.25", "2,25", "1.234", "oops", '"7"', " 7"])
@pytest.mark.parametrize(
    ("separator", "usual"),
    [(",", "1.25"), ("\t", "12"), (";", "1,25"), ("\t", "NA"), (",", ""), ("\t", "1.25")],
)
def test_both_paths_agree_whatever_a_late_row_holds(separator, usual, late, tmp_path, monkeypatch):
    rows = [["gene", "a", "b", "c"]]
    rows += [[f"g{i}", str(i), usual if i % 2 else "4", str(i % 7)] for i in range(400)]
    rows[350][2] = late
    path = tmp_path / "table.txt"
    path.write_text("\n".join(map(separator.join, rows)))
    monkeypatch.setattr(cells, "_BLOCK_CELLS", 0)
    said, values = outcome(path)
    monkeypatch.setattr(cells, "_WORTH_COMPILED_CODE", 0)
    said_of_large, values_of_large = outcome(path)
    assert said_of_large == said
    pd.testing.assert_frame_equal(values_of_large, values, check_exact=True)


def test_gaps_and_decimal_commas_need_no_columns_of_text(tmp_path, monkeypatch):
    monkeypatch.setattr(cells, "_WORTH_COMPILED_CODE", 0)
    path = tmp_path / "table.csv"
    path.write_text("gene;a;b\ng1;1,5;NA\ng2;;2,25\ng3;3;4\n")
    assert cells.parse(cells.Source.open(path), numbers=True).numbers.shape == (3, 2)
    with pytest.warns(fo.FactoromeWarning, match=r"are empty \(1\)"):
        np.testing.assert_array_equal(fo.read(path).X, [[1.5, np.nan, 3], [np.nan, 2.25, 4]])
    with pytest.raises(fo.InputError, match="decimal mark"):
        fo.read(path, decimal=".")
