import warnings

import numpy as np
import pandas as pd
import pytest

import factorome as fo
from factorome.io.tables import cells
from factorome.model import limits

pytestmark = pytest.mark.filterwarnings("error::factorome.FactoromeWarning")

COUNTS = pd.DataFrame(
    [[1.5, 2000.25, 3], [4, 5, 6], [7, 0, 1234], [0, 11, 2]],
    index=pd.Index(["NA", "SEPT1", "1e5", "007"], name="gene"),
    columns=["001", "s2", "s3"],
)
SAMPLES = pd.DataFrame({"sample": ["s3", "001", "s2"], "day": [3, 1, 2]})
LONG = COUNTS.reset_index().melt("gene", var_name="sample", value_name="count")
CLEAN = COUNTS.to_csv()


@pytest.fixture
def read(tmp_path):
    def read_text(text, **options):
        path = tmp_path / "counts.txt"
        path.write_text(text, encoding="utf-8")
        return fo.read(path, **options)

    return read_text


def assert_counts(data, expected=COUNTS):
    assert list(data.obs_names) == list(expected.columns)
    assert list(data.var_names) == list(expected.index)
    np.testing.assert_array_equal(data.X, expected.T)


def dropped(data):
    return data.uns["factorome_dropped"]["name"].tolist()


SAVED_AS = {
    "clean": CLEAN,
    "decimal commas": COUNTS.to_csv(sep=";", decimal=","),
    "quoted decimal commas": COUNTS.to_csv(decimal=","),
    "thousands commas": COUNTS.map("{:,}".format).to_csv(),
    "thousands points": COUNTS.to_csv(sep=";", decimal=",").replace("2000", "2.000"),
    "exponents": COUNTS.to_csv(sep="\t", float_format="%.6E"),
    "write.table": COUNTS.to_csv(sep=" ", index_label=False, quoting=2),
    "write.table with a title": "Counts\n\n" + COUNTS.to_csv(sep="\t", index_label=False),
    "write.csv": COUNTS.rename_axis("").to_csv(quoting=2),
    "row numbers": COUNTS.reset_index().to_csv(),
    "genes last": COUNTS.assign(gene=COUNTS.index).to_csv(index=False),
    "groups above the names": ",treated,,\n" + CLEAN,
    "a title one cell short": "Counts, run 2, May\n" + CLEAN,
    "GEO series matrix": '!Series_title\t"x"\n' * 70 + COUNTS.to_csv(sep="\t") + "!table_end\n",
    "empty rows": CLEAN.replace("\n", "\n\n"),
    "long": LONG.to_csv(index=False),
    "long, samples first": LONG.iloc[:, [1, 0, 2]].to_csv(index=False),
}


@pytest.mark.parametrize("samples", [None, SAMPLES], ids=["alone", "with samples"])
@pytest.mark.parametrize("form", SAVED_AS)
def test_every_form_gives_the_same_names_and_values(read, form, samples):
    data = read(SAVED_AS[form], samples=samples)
    assert_counts(data)
    assert dropped(data) == []


def test_a_workbook_gives_the_same_names_and_values(tmp_path):
    COUNTS.to_excel(tmp_path / "counts.xlsx")
    assert_counts(fo.read(tmp_path / "counts.xlsx"))


def test_other_dialects_give_the_same_fit(read, tmp_path):
    data = fo.datasets.simulate(n_genes=150, n_species=1, n_colonies=5, n_specific=0)
    counts, samples = data.to_df().T + 0.5, data.obs.rename_axis("sample")
    fits = []
    for title, style in [("", {}), ("A title\n\n", {"sep": ";", "decimal": ","})]:
        (tmp_path / "samples.csv").write_text(title + samples[::-1].to_csv(**style))
        saved = read(title + counts.to_csv(**style), samples=tmp_path / "samples.csv")
        fits.append(fo.pca(saved, rank=3, resamples=0))
    pd.testing.assert_frame_equal(fits[0].loadings, fits[1].loadings)
    pd.testing.assert_frame_equal(fits[0].samples, fits[1].samples)


@pytest.mark.parametrize(
    ("text", "decimal", "value"),
    [
        ("gene;a;b\ng1;1.234;5\ng2;7;8\n", ",", 1234),
        ("gene\ta\tb\ng1\t1.234\t5\ng2\t7\t8\n", ".", 1.234),
        ('gene,a,b\ng1,"1,234",5\ng2,7,8\n', ".", 1234),
        ("gene;a;b\ng1;1,234;5\ng2;7;8\n", ",", 1.234),
    ],
)
def test_a_mark_that_can_be_read_in_two_ways_is_refused_until_settled(read, text, decimal, value):
    with pytest.raises(fo.InputError, match=r"'1.234' \(line 2 .*decimal="):
        read(text)
    assert read(text, decimal=decimal).X[0, 0] == value


def test_a_thousands_point_far_down_is_not_taken_for_a_decimal(read):
    rows = "".join(f"g{i};{i};1\n" for i in range(500))
    with pytest.raises(fo.InputError, match=r"line 502 .*decimal="):
        read(f"gene;a;b\n{rows}last;1.000;1\n")


def test_three_decimals_throughout_are_decimals(read):
    assert read("gene\ta\tb\ng1\t7.123\t5.100\ng2\t8.001\t12.345\n").X[0, 0] == 7.123


@pytest.mark.parametrize("late", ["0.25", "-3", "NA", "5000000000"])
def test_a_late_surprise_does_not_change_the_other_values(read, monkeypatch, late):
    monkeypatch.setattr(cells, "_BLOCK_CELLS", 30)
    monkeypatch.setattr(cells, "_BLOCK_ROWS", 10)
    names = [f"{'long name' * 30 if i < 60 else 'g'}{i}" for i in range(400)]
    rows = "".join(f"{name},{i},{2 * i + 1}\n" for i, name in enumerate(names))
    data = read(f"gene,a,b\n{rows}last,1,{late}\n")
    np.testing.assert_array_equal(data.X[0], [*range(400), 1])
    np.testing.assert_array_equal(data.X[1], [*range(1, 801, 2), pd.to_numeric(late, "coerce")])


def test_annotation_beside_the_counts_goes_to_the_gene_table(read):
    notes = {"symbol": list("ABCD"), "Length": [10, 20, 30, 40], "chr": ["1", "X", "2", "3"]}
    data = read(COUNTS.assign(**notes, note="x").to_csv())
    assert_counts(data)
    assert data.var.to_dict("list") == notes | {"note": ["x"] * 4}
    assert dropped(data) == ["symbol", "Length", "chr", "note"]


def test_the_sample_table_or_an_option_settles_other_columns_of_numbers(read):
    text = COUNTS.assign(score=[0.1, 0.1, 0.2, 0.3]).to_csv()
    with pytest.warns(fo.FactoromeWarning, match="score in counts.txt: taken as gene annotation"):
        assert_counts(read(text, samples=SAMPLES))
    with pytest.raises(fo.InputError, match=r"no row in the sample table: s4.*annotation="):
        read(text.replace("score", "s4"), samples=SAMPLES)
    with pytest.raises(fo.InputError, match="no row in the sample table: Mutant"):
        read(COUNTS.assign(Mutant=[9, 90, 800, 7]).to_csv(), samples=SAMPLES)
    with pytest.raises(fo.InputError, match="no row in the sample table: s2, score"):
        read(text, samples=SAMPLES.replace("s2", "misspelt"))
    assert_counts(read(text, samples=SAMPLES, annotation="score"))
    renamed = read(CLEAN.replace("s2", "length"), samples=SAMPLES.replace("s2", "length"))
    assert list(renamed.obs_names) == ["001", "length", "s3"]


@pytest.mark.parametrize(
    ("files", "names"),
    [
        (["/a/WT1.sorted.bam", "/a/KO.1_Aligned.sortedByCoord.out.bam"], ["WT1", "KO.1"]),
        (["WT/accepted_hits.bam", "KO/accepted_hits.bam"], ["WT", "KO"]),
        ([r"C:\runs\WT.bam", r"C:\runs\KO.bam"], ["WT", "KO"]),
    ],
)
def test_featurecounts_samples_take_their_files_names(read, files, names):
    header = "\t".join(["Geneid", "Chr", "Start", "End", "Strand", "Length", *files])
    rows = "g1\t1\t5\t9\t+\t5\t3\t4\ng2\t1\t20\t29\t-\t10\t0\t7\n"
    data = read(f'# Program:featureCounts v2.0.1; Command:"featureCounts" "-a"\n{header}\n{rows}')
    assert data.to_df().T.to_dict("list") == dict(zip(names, [[3, 0], [4, 7]], strict=True))
    assert list(data.var) == ["Chr", "Start", "End", "Strand", "Length"]


def test_totals_summaries_and_nameless_rows_are_listed_and_left_out(read):
    table = COUNTS.assign(Sum=COUNTS.sum(axis="columns"))
    data = read(
        table.to_csv() + "__no_feature,1,1,1,3\n,2,2,2,6\nTotal,9,9,9,27\nSee methods,,,,\n"
    )
    assert_counts(data)
    assert sorted(dropped(data)) == ["See methods", "Sum", "Total", "__no_feature", "line 7"]


def test_duplicate_genes_stay_as_written(read):
    assert list(read("gene,a,b\nX,1,2\nX,3,4\nY,5,6\n").var_names) == ["X", "X", "Y"]


def test_the_sample_table_shows_that_genes_are_in_columns(read):
    text = COUNTS.T.assign(day=[1, 2, 3], site="reef").rename_axis("sample").to_csv()
    data = read(text, samples=SAMPLES)
    assert_counts(data)
    assert data.obs.to_dict("list") == {"site": ["reef"] * 3, "day": [1, 2, 3]}
    assert_counts(read(text, layout="genes_in_columns", annotation="day"))
    with pytest.warns(fo.FactoromeWarning, match="taken as genes.*genes_in_columns"):
        read(text)


def test_a_long_table_keeps_what_is_constant_and_asks_which_values(read):
    table = LONG.assign(day=np.repeat([1, 2, 3], 4), length=[5, 6, 7, 8] * 3, tpm=range(12))
    with pytest.raises(fo.InputError, match=r"count, tpm.*annotation="):
        read(table.to_csv(index=False))
    data = read(table.to_csv(index=False), annotation="tpm")
    assert_counts(data)
    assert (data.obs["day"].tolist(), data.var["length"].tolist()) == ([1, 2, 3], [5, 6, 7, 8])
    assert dropped(data) == ["tpm"]


def test_the_sample_table_finds_numbered_samples_in_a_long_table(read):
    text = "gene,arm,mouse,n\n" + "".join(
        f"{gene},{'ab'[mouse % 2]},{mouse},{mouse * k}\n"
        for k, gene in enumerate("xy", 1)
        for mouse in range(4)
    )
    data = read(text, samples=pd.DataFrame({"arm": list("abab"), "mouse": range(4)}))
    assert data.to_df().to_dict("list") == {"x": [0, 1, 2, 3], "y": [0, 2, 4, 6]}
    with pytest.raises(fo.InputError, match="looks like a long table"):
        read(text)


def test_a_long_table_with_unknown_headings_is_not_read_as_one_sample(read):
    table = LONG.replace({"1e5": "A", "007": "B", "001": "s1"}).set_axis(["a", "b", "n"], axis=1)
    with pytest.raises(fo.InputError, match=r"long table.*head it 'sample'"):
        read(table.to_csv(index=False))
    assert read(table.to_csv(index=False), layout="long").shape == (3, 4)
    assert read(table.to_csv(index=False), samples=SAMPLES.replace("001", "s1")).shape == (3, 4)


@pytest.mark.parametrize("text", [LONG[:-1].to_csv(index=False), CLEAN.replace(",2\n", ",\n")])
def test_a_value_that_is_not_given_is_missing_and_never_zero(read, text):
    with pytest.warns(fo.FactoromeWarning, match=r"\(1\) and are taken as missing"):
        data = read(text)
    assert np.argwhere(np.isnan(data.X)).tolist() == [[2, 3]]


def test_genes_that_a_spreadsheet_made_dates_are_pointed_out(read):
    with pytest.warns(fo.FactoromeWarning, match=r"are dates \(1-Sep\)"):
        read(CLEAN.replace("SEPT1", "1-Sep"))


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (CLEAN.replace("5.0", "n.d."), "Gene 'SEPT1' has the text 'n.d.' in sample 's2' .line 3"),
        (CLEAN.replace("5.0", '"5,5"'), "'5,5' in sample 's2'.*decimal="),
        (CLEAN.replace("\n", "\n,reads,reads,reads\nunit,a,b,c\n", 1), "'unit'.*line of units"),
        (CLEAN.replace("s2", "s3"), "more than once in counts.txt: s3"),
        (CLEAN.replace("gene,001,s2,s3", "gene,001,s2"), "Column 4 .* no name"),
        (CLEAN[:-10], "Line 5 .* truncated"),
        (COUNTS.to_csv(header=False).replace("NA", "A"), "no header.*header=1"),
        ("group,a,a2,b\n" + CLEAN.replace(",s", ",00"), "second header.*header=2"),
        (COUNTS.to_csv(index=False), "gene names seem to be missing"),
        ("sample,group\ns1,a\ns2,b\n", "no column of expression values"),
        ("<html>\n<body>\nNot_found\n</body>\n</html>\n", "one column"),
        (pd.concat([LONG, LONG[:1]]).to_csv(index=False), "second row for sample '001' on line 14"),
    ],
)
def test_a_wrong_table_is_refused_in_one_line(read, text, message):
    with pytest.raises(fo.InputError, match=message) as refusal:
        read(text)
    assert "\n" not in str(refusal.value)


@pytest.mark.parametrize(
    "option",
    [
        {"layout": "wide"},
        {"decimal": "comma"},
        {"separator": "::"},
        {"header": 0},
        {"encoding": "ansii"},
        {"id_column": "Gene"},
        {"annotation": ["length"]},
        {"backed": True},
        {"strand": "reverse"},
        {"raw": True},
        {"samples": 3},
    ],
)
def test_a_wrong_option_is_refused_by_name(read, option):
    with pytest.raises(fo.InputError, match=next(iter(option))):
        read(CLEAN, **option)


def test_a_table_that_cannot_fit_is_refused_with_the_estimate(read, monkeypatch):
    monkeypatch.setattr(limits, "available_memory", lambda: 50)
    with pytest.raises(fo.InputError, match=r"roughly \d+ values .* GB.*backed=True"):
        read(CLEAN)


def test_the_estimate_sees_through_strong_compression(tmp_path, monkeypatch):
    path = tmp_path / "cells.csv.gz"
    pd.DataFrame(np.zeros((1000, 200), int)).add_prefix("c").rename(index="g{}".format).to_csv(path)
    monkeypatch.setattr(limits, "available_memory", lambda: 1_000_000)
    with pytest.raises(fo.InputError, match=r"roughly 20\d,\d{3} values"):
        fo.read(path)


def test_a_cut_at_any_byte_is_refused_or_loses_only_the_end(read):
    """A cut at a line end, or inside a line's last number, leaves a well-formed table."""
    text = "gene,a,b,c\n" + "".join(f"g{i},{i}1,{i}2,{i}3\n" for i in range(1, 5))
    whole = read(text).X
    for cut in range(len(text)):
        with warnings.catch_warnings(action="ignore"):
            try:
                part = read(text[:cut]).X
            except fo.InputError:
                continue
        assert part.shape[0] == 3
        np.testing.assert_array_equal(part.T.ravel()[:-1], whole.T.ravel()[: part.size - 1])


def test_the_dialect_is_shown(read):
    shown = read("Counts\n\n" + SAVED_AS["decimal commas"]).uns["factorome_read"]
    assert "semicolons between cells, the header on line 3, ',' as the decimal mark" in shown


@pytest.mark.parametrize(
    "heading",
    [
        "NCBI gene (formerly Entrezgene) ID",
        "entrezgene_id",
        "Gene % GC content",
        "percentage_gene_gc_content",
        "Transcript length (including UTRs and CDS)",
        "Gene start (bp)",
        "Version (gene)",
    ],
)
def test_biomarts_numbers_are_annotation(read, heading):
    assert_counts(read(COUNTS.assign(**{heading: [41, 52, 63, 74]}).to_csv()))


def test_samples_named_like_annotation_stay_samples(read):
    assert list(read("gene,GC,GC_1,length2\ng1,1,2,4\ng2,4,5,6\n").obs_names) == [
        "GC",
        "GC_1",
        "length2",
    ]


@pytest.mark.parametrize("genes_in_rows", [True, False])
def test_a_listed_sample_named_total_is_kept(read, genes_in_rows):
    table = COUNTS.assign(Total=COUNTS.sum(axis="columns"))
    text = (table if genes_in_rows else table.T).to_csv()
    assert_counts(read(text, samples=pd.DataFrame({"sample": table.columns})), table)


def test_a_long_table_without_samples_is_called_that(read):
    rows = [
        f"{tissue},{gene},{n}"
        for n, (tissue, gene) in enumerate(zip("llllbbbb", "AB" * 4, strict=True))
    ]
    with pytest.raises(fo.InputError, match=r"long table.*no column clearly names the samples"):
        read("\n".join(["tissue,gene,count", *rows]))
