import numpy as np
import pandas as pd
import pytest
from anndata import AnnData

import factorome as fo
from factorome.io.tables.sample_table import attach_samples

pytestmark = pytest.mark.filterwarnings("error::factorome.FactoromeWarning")

TABLE = pd.DataFrame({"day": [3, 9, 1, 2], "name": ["s3", "s9", "001", "s2"]})


@pytest.fixture
def joined(tmp_path):
    def join(samples, names=("001", "s2", "s3")):
        if isinstance(samples, str):
            (tmp_path / "samples.csv").write_text(samples)
            samples = tmp_path / "samples.csv"
        data = AnnData(np.ones((len(names), 2)), obs=pd.DataFrame(index=list(names)))
        attach_samples(data, samples)
        return data

    return join


@pytest.mark.parametrize(
    "samples",
    [
        TABLE,
        TABLE.set_index("name"),
        TABLE.to_csv(index=False),
        TABLE.to_csv(sep=";"),
        TABLE.set_index("name").to_csv(sep="\t", index_label=False),
        pd.concat([TABLE, TABLE[:1]]),
    ],
    ids=["column", "index", "csv", "row numbers", "write.table", "a row twice"],
)
def test_rows_are_joined_by_name_and_extra_ones_are_listed(joined, samples):
    data = joined(samples)
    assert data.obs.to_dict("list") == {"day": [1, 2, 3]}
    assert data.uns["factorome_dropped"]["name"].tolist() == ["s9"]


def test_a_workbook_of_samples_is_joined_by_its_sheet(tmp_path):
    (tmp_path / "counts.csv").write_text("gene,001,s2,s3\ng1,1,2,3\ng2,4,5,7\n")
    with pd.ExcelWriter(tmp_path / "samples.xlsx") as book:
        TABLE.assign(day=0).to_excel(book, sheet_name="plan", index=False)
        TABLE.to_excel(book, sheet_name="done", index=False)
    files = {"path": tmp_path / "counts.csv", "samples": tmp_path / "samples.xlsx"}
    with pytest.raises(fo.InputError, match="samples_sheet=` as one of: plan, done"):
        fo.read(**files)
    assert fo.read(**files, samples_sheet="done").obs["day"].tolist() == [1, 2, 3]


@pytest.mark.parametrize(
    ("in_table", "in_data"),
    [
        (["1-a", "b c"], ["X1.a", "b.c"]),
        (["/runs/WT1.bam", "KO1.htseq.out"], ["WT1", "KO1"]),
        (["wt1", "ko1"], ["WT1", "KO1"]),
        ([12, 1], ["12_sorted.bam.gtf", "1_sorted.bam.gtf"]),
        (["a_1", "a"], ["a_1_S7_L001.bam", "a_S8_L001.bam"]),
        ([7.0, 8.0], ["7", "8"]),
    ],
)
def test_names_that_a_tool_respelt_still_match(joined, in_table, in_data):
    table = pd.DataFrame({"id": in_table, "day": [1, 2]})[::-1]
    assert joined(table, in_data).obs["day"].tolist() == [1, 2]


@pytest.mark.parametrize(
    ("samples", "names", "message"),
    [
        (TABLE, ["001", "s2", "s4"], "no row in the sample table: s4"),
        (TABLE, ["A", "B"], r"No sample of the data \(A, B\).*\(s3, s9, 001 "),
        (TABLE.replace("s9", "s2"), ["001", "s2"], "several rows that differ .*: s2"),
        (pd.DataFrame({"id": ["x", "CD4-"]}), ["x", "CD4+"], r"no row .*: CD4\+"),
        (pd.DataFrame({"id": ["x", "a"]}), ["x", "a", "A"], "no row .*: A"),
        (pd.DataFrame({"day": [5, 6]}), ["0", "1"], "No sample of the data"),
    ],
)
def test_a_sample_without_one_row_is_refused_by_name(joined, samples, names, message):
    with pytest.raises(fo.InputError, match=message):
        joined(samples, names)


def test_columns_are_numbers_only_where_that_loses_nothing(joined):
    text = (
        "sample;hour;dose;mouse;sex\nunits;h;mg;;\n001;108;0,5;07;F\ns2;5;NA;7;NA\ns3;12;2;10;M\n"
    )
    table = joined(text).obs
    assert table["hour"].tolist() == [108, 5, 12]
    np.testing.assert_array_equal(table["dose"], [0.5, np.nan, 2])
    assert table["mouse"].tolist() == ["07", "7", "10"]
    assert table["sex"].isna().tolist() == [False, True, False]


@pytest.mark.parametrize(
    ("values", "message"),
    [(["1", "about 2", "3"], "line 3 has 'about 2'"), (["1.1", "1.10", "2"], "one number")],
)
def test_a_column_that_is_nearly_numbers_stays_text_with_a_warning(joined, values, message):
    table = pd.DataFrame({"sample": ["001", "s2", "s3"], "x": values})
    with pytest.warns(fo.FactoromeWarning, match=message):
        assert joined(table.to_csv(index=False)).obs["x"].tolist() == values


def test_a_dataframe_keeps_its_factors_and_is_not_changed(joined):
    stage = pd.Categorical(["late", "late", "early", "mid"], ["mid", "early", "late"])
    table = TABLE.assign(stage=stage)
    before = table.copy()
    assert list(joined(table).obs["stage"].cat.categories) == ["mid", "early", "late"]
    pd.testing.assert_frame_equal(table, before)


NUMBERED = '"","mouse","arm"\n"1",3,"x"\n"2",4,"x"\n"3",1,"c"\n"4",2,"c"\n'


@pytest.mark.parametrize(
    "text", [NUMBERED, NUMBERED.replace('""', "X"), NUMBERED.replace('"4",2', '"4",9')]
)
def test_row_numbers_never_silently_stand_for_numbered_samples(joined, text):
    with pytest.raises(fo.InputError, match=r"Two columns .*'mouse'.*samples_column="):
        joined(text, "1234")


def test_a_heading_or_the_option_settles_which_numbers_name_the_samples(joined, tmp_path):
    for first in ('""', "run"):
        text = NUMBERED.replace("mouse", "sample").replace('""', first)
        assert "".join(joined(text, "1234").obs["arm"]) == "ccxx"
    (tmp_path / "counts.csv").write_text("gene,1,2,3,4\ng1,1,2,3,4\ng2,5,6,7,9\n")
    (tmp_path / "mice.csv").write_text(NUMBERED)
    data = fo.read(tmp_path / "counts.csv", samples=tmp_path / "mice.csv", samples_column="mouse")
    assert "".join(data.obs["arm"]) == "ccxx"


def test_a_column_that_refers_to_other_samples_is_no_rival(joined):
    assert joined("tube,twin\na,b\nb,a\n", "ab").obs["twin"].tolist() == ["b", "a"]


def test_a_sheet_with_a_row_for_each_lane_is_joined_where_the_rows_agree(joined):
    text = "sample,fastq_1,lane,arm\na,a1.fq.gz,1,x\na,a2.fq.gz,2,x\nb,b1.fq.gz,1,c\n"
    data = joined(text, "ab")
    assert data.obs.to_dict("list") == {"arm": ["x", "c"]}
    assert data.uns["factorome_dropped"]["name"].tolist() == ["fastq_1", "lane"]
    with pytest.raises(fo.InputError, match=r"differ in 'arm' .*: a"):
        joined(text.replace("2,x", "2,c"), "ab")


def test_serial_numbers_are_dates_where_the_workbook_says_so(joined, tmp_path):
    table = pd.DataFrame({"sample": ["a", "b"], "date": [45352, 45353], "reads": [45352, 45353]})
    with pd.ExcelWriter(tmp_path / "samples.xlsx") as book:
        table.to_excel(book, index=False)
        book.sheets["Sheet1"]["B2"].number_format = "d-mmm"
        book.sheets["Sheet1"]["B3"].number_format = "mm-dd-yy"
    expected = {"date": ["2024-03-01", "2024-03-02"], "reads": [45352, 45353]}
    assert joined(tmp_path / "samples.xlsx", "ab").obs.to_dict("list") == expected
    with pytest.warns(fo.FactoromeWarning, match=r"'date' .* 45352.*Excel's dates"):
        joined(table.to_csv(index=False), "ab")
