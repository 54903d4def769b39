"""The formats that are known by their signature."""

import gzip

import anndata as ad
import numpy as np
import pandas as pd
import pytest
from scipy import io, sparse

import factorome as fo
from factorome.cli.inputs import Source

pytestmark = pytest.mark.filterwarnings("error::factorome.FactoromeWarning")


@pytest.fixture
def write(tmp_path):
    def write_file(name, text):
        path = tmp_path / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(gzip.compress(text.encode()) if name.endswith(".gz") else text.encode())
        return path

    return write_file


def tabs(text):
    return text.replace(" ", "\t")


def by_sample(data):
    return data.to_df().T.round(9).to_dict("list")


def dropped(data):
    return data.uns["factorome_dropped"]["name"].tolist()


def star(forward, reverse):
    summary = "N_unmapped 7 7 7\nN_multimapping 6 6 6\nN_noFeature 5 900 800\nN_ambiguous 1 0 1\n"
    return tabs(f"{summary}g1 {forward + reverse} {forward} {reverse}\ng2 4 2 2\n")


@pytest.mark.parametrize(
    ("counts", "strand", "expected"),
    [((97, 3), "forward", 97), ((5, 95), "reverse", 95), ((48, 52), "unstranded", 100)],
)
@pytest.mark.parametrize("name", ["{}_ReadsPerGene.out.tab", "{}/ReadsPerGene.out.tab", "{}.txt"])
def test_stars_strand_is_inferred_and_reported(write, tmp_path, name, counts, strand, expected):
    for sample in "ab":
        write(name.format(sample), star(*counts))
    data = fo.read(tmp_path)
    assert data.to_df()["g1"].to_dict() == {"a": expected, "b": expected}
    assert list(data.var_names) == ["g1", "g2"]
    assert f"{strand} counts" in data.uns["factorome_read"]


def test_star_libraries_of_two_kinds_need_the_option(write, tmp_path):
    one = write("aReadsPerGene.out.tab", star(97, 3))
    write("bReadsPerGene.out.tab", star(5, 95))
    write("aLog.final.out", "Started job on | Monday\n")
    with pytest.raises(fo.InputError, match=r"forward: a; reverse: b.*strand='unstranded'"):
        fo.read(tmp_path)
    assert by_sample(fo.read(tmp_path, strand="reverse")) == {"a": [3, 2], "b": [95, 2]}
    assert by_sample(fo.read(one)) == {"a": [97, 2]}
    with pytest.raises(fo.InputError, match="unstranded, forward, reverse"):
        fo.read(one, strand="yes")


# Both samples have as many molecules of each gene, but `a` has the short isoform of g1.
TRANSCRIPTS = pd.DataFrame({"tx": ["t1", "t2", "t3"], "gene": ["g1", "g1", "g2"]})
LENGTHS = np.array([100, 300, 200])
MOLECULES = {"a": np.array([2, 0, 2]), "b": np.array([0, 2, 2])}
HEADINGS = {
    "{}/quant.sf": ["Name", "Length", "EffectiveLength", "TPM", "NumReads"],
    "{}/salmon/quant.sf.gz": ["Name", "Length", "EffectiveLength", "TPM", "NumReads"],
    "{}/abundance.tsv": ["target_id", "length", "eff_length", "tpm", "est_counts"],
    "{}.isoforms.results": ["transcript_id", "length", "effective_length", "TPM", "expected_count"],
}


def quantify(write, name):
    for sample, molecules in MOLECULES.items():
        names = [f"{name}.1" for name in TRANSCRIPTS["tx"]]
        columns = [names, LENGTHS + 50, LENGTHS, molecules * 25e4, molecules * LENGTHS]
        table = pd.DataFrame(dict(zip(HEADINGS[name], columns, strict=True)))
        if "isoforms" in name:
            table.insert(1, "gene_id", TRANSCRIPTS["gene"])
        path = write(name.format(sample), table.to_csv(sep="\t", index=False))
    return path


@pytest.mark.parametrize("name", HEADINGS)
def test_a_switch_of_isoform_is_no_change_of_the_gene(write, tmp_path, name):
    quantify(write, name)
    table = write("tx2gene.csv", TRANSCRIPTS.to_csv(index=False, header=False))
    data = fo.read(tmp_path, transcripts=table)
    assert list(data.var_names) == ["g1", "g2"]
    assert by_sample(data) == {"a": [300, 300], "b": [500, 500]}
    counted = fo.read(tmp_path, transcripts=TRANSCRIPTS[["gene", "tx"]], correct_length=False)
    assert by_sample(counted) == {"a": [200, 400], "b": [600, 400]}


def test_the_shell_passes_on_the_transcript_table_and_the_switch(write, tmp_path):
    quantify(write, "{}/quant.sf")
    table = write("tx2gene.csv", TRANSCRIPTS.to_csv(index=False))
    reading = {"transcripts": [str(table)], "correct_length": True}  # --no-length-correction
    assert by_sample(Source([str(tmp_path)], reading).load()[0]) == {
        "a": [200, 400],
        "b": [600, 400],
    }


def test_rsem_knows_its_genes(write, tmp_path):
    quantify(write, "{}.isoforms.results")
    assert by_sample(fo.read(tmp_path)) == {"a": [300, 300], "b": [500, 500]}
    header = "gene_id transcript_id(s) length effective_length expected_count TPM FPKM\n"
    for sample, length in {"a": 100, "b": 300}.items():
        rows = f"g1 t1,t2 9 {length} {2 * length} 5e5 1\ng2 t3 9 200 400 5e5 1\n"
        write(f"{sample}.genes.results", tabs(header + rows))
        (tmp_path / f"{sample}.isoforms.results").unlink()
    assert by_sample(fo.read(tmp_path)) == {"a": [300, 300], "b": [500, 500]}


def test_one_quantification_is_one_sample_of_counts(write):
    data = fo.read(quantify(write, "{}/quant.sf"))
    assert data.to_df().T.to_dict() == {"b": {"t1.1": 0, "t2.1": 600, "t3.1": 400}}


def test_transcripts_and_samples_that_are_lost_are_named(write, tmp_path):
    quantify(write, "{}/quant.sf")
    with pytest.warns(fo.FactoromeWarning, match="1 of 3 transcripts have no gene"):
        assert dropped(fo.read(tmp_path, transcripts=TRANSCRIPTS[:2])) == ["t3.1"]
    with pytest.raises(fo.InputError, match=r"data's transcripts \(t1.1"):
        fo.read(tmp_path, transcripts=TRANSCRIPTS.assign(tx=list("xyz")))
    with pytest.raises(fo.InputError, match=r"several genes .*: t1"):
        fo.read(tmp_path, transcripts=TRANSCRIPTS.replace("t3", "t1"))
    write("c/logs/salmon_quant.log", "failed")
    with pytest.warns(fo.FactoromeWarning, match=r"have no quant\.sf: c"):
        fo.read(tmp_path)


FEATURECOUNTS = (
    "Geneid Chr Start End Strand Length level {} {}\ng1 1 5 9 + 5 2 3 4\ng2 1 1 9 - 9 1 0 7\n"
)


@pytest.mark.parametrize(
    "text",
    [
        FEATURECOUNTS.format("a.bam", "b.bam"),
        '# Command:"featureCounts" "--extraAttributes" "level"\n' + FEATURECOUNTS.format("a", "b"),
        '#\nProgram:featureCounts\n"-a" x.gtf" "-o" o" "-p" "-O" "-B" a.bam" b.bam"\n'
        + FEATURECOUNTS.format("a.bam", "b.bam"),
    ],
    ids=["files", "renamed", "broken comment"],
)
def test_featurecounts_attributes_are_annotation(write, text):
    data = fo.read(write("counts.txt", tabs(text)))
    assert by_sample(data) == {"a": [3, 0], "b": [4, 7]}
    assert data.var["level"].tolist() == [2, 1]


GCT = "#1.3\n2 2 2 2\nid symbol rank a b\nage na na 30 41\nsex na na F na\n7 X 1 5 6\n8 Y 2 1 2\n"


def test_gct_keeps_annotation_apart_from_values(write):
    data = fo.read(write("x.gct", tabs(GCT)))
    assert by_sample(data) == {"a": [5, 1], "b": [6, 2]}
    assert data.var.to_dict("index")["8"] == {"symbol": "Y", "rank": 2}
    assert (data.obs["age"].tolist(), data.obs["sex"].isna().tolist()) == ([30, 41], [False, True])
    old = write("old.txt", tabs("#1.2\n2 2\nName Description a b\nX 11 5 6\nY 12 1 2\n"))
    assert by_sample(fo.read(old)) == by_sample(data)
    with pytest.raises(fo.InputError, match=r"announces 2 genes .* holds 1"):
        fo.read(write("cut.gct", tabs(GCT[: GCT.index("8 Y")])))


def soft_sample(name, day, values):
    return (
        f"^SAMPLE = {name}\n!Sample_characteristics_ch1 = day: {day}\n#VALUE = RMA\n"
        f"!sample_table_begin\nID_REF\tVALUE\tP\n{values}!sample_table_end\n"
    )


GEO = {
    "data set": "^DATASET = GDS1\n"
    + "".join(
        f"^SUBSET = GDS1_{n}\n!subset_description = {n}\n!subset_sample_id = GSM{n}\n"
        "!subset_type = day\n"
        for n in (2, 1)
    )
    + "^DATASET = GDS1\n#ID_REF = probe\n!dataset_table_begin\n"
    + tabs("ID_REF symbol GSM1 GSM2 GI\np1 X 1.5 3 77\np2 Y 2 4\n!dataset_table_end\n"),
    "family": "^SERIES = GSE1\n^PLATFORM = GPL1\n!platform_table_begin\n"
    + tabs("ID symbol\np2 Y\np3\np1 X\n!platform_table_end\n")
    + soft_sample("GSM1", 1, tabs("p1 1.5 0.1\np2 2 0.2\n"))
    + soft_sample("GSM2", 2, tabs("p2 4 0.1\np1 3 0.2\n")),
    "series matrix": '!Series_title\t"A study"\n\n!Sample_geo_accession\tGSM1\tGSM2\n'
    + '!Sample_characteristics_ch1\t"day: 1"\t"day: 2"\n!series_matrix_table_begin\n'
    + tabs('"ID_REF" symbol "GSM1" "GSM2"\n"p1" X 1.5 3\n"p2" Y 2 4\n!series_matrix_table_end\n'),
}


@pytest.mark.parametrize("form", GEO)
def test_geo_gives_values_samples_and_genes(write, form):
    data = fo.read(write("geo.txt.gz", GEO[form]))
    assert by_sample(data) == {"GSM1": [1.5, 2], "GSM2": [3, 4]}
    assert data.obs.to_dict("list") == {"day": [1, 2]}
    assert data.var["symbol"].to_dict() == {"p1": "X", "p2": "Y"}
    with pytest.raises(fo.InputError, match="truncated"):
        fo.read(write("cut.txt", GEO[form].rstrip().rpartition("\n")[0]))


@pytest.mark.parametrize(
    "text",
    ["^SAMPLE = GSM1\n", "!series_matrix_table_begin\nID_REF\tGSM1\n!series_matrix_table_end\n"],
)
def test_geo_without_values_points_to_the_counts(write, text):
    with pytest.raises(fo.InputError, match="supplementary table of counts"):
        fo.read(write("geo.txt", text))


VALUES = np.array([[1, 0, 3], [0, 5, 6]])


def matrix_folder(write, folder, listing, genes, **matrices):
    write(f"{folder}/barcodes.tsv", "c1\nc2\n")
    path = write(f"{folder}/{listing}", tabs(genes)).parent
    for name, values in matrices.items():
        io.mmwrite(path / f"{name}.mtx", sparse.coo_matrix(values.T))
    return path


def test_starsolo_gives_its_called_cells_or_the_matrix_that_is_named(write, tmp_path):
    listed = ("features.tsv", "e1 A\ne2 B\ne3 C\n")
    matrix_folder(write, "Solo.out/Gene/filtered", *listed, matrix=VALUES)
    multimappers = {"matrix": 2 * VALUES, "UniqueAndMult-EM": 3 * VALUES}
    raw = matrix_folder(write, "Solo.out/Gene/raw", *listed, **multimappers)
    paths = [tmp_path, tmp_path / "Solo.out", raw.parent, raw, raw / "UniqueAndMult-EM.mtx"]
    for path, times in zip(paths, [1, 1, 1, 2, 3], strict=True):
        np.testing.assert_array_equal(fo.read(path).X.toarray(), times * VALUES)


def test_10x_peaks_are_named_by_their_place(write):
    peaks = "chr1 10 20\nchr1 30 40\nchr2 10 20\n"
    data = fo.read(matrix_folder(write, "atac", "peaks.bed", peaks, matrix=VALUES))
    assert data.to_df().loc["c1"].to_dict() == {"chr1:10-20": 1, "chr1:30-40": 0, "chr2:10-20": 3}


@pytest.mark.filterwarnings("ignore:Writing zarr")
def test_zarr_is_read_and_stays_sparse(tmp_path):
    ad.AnnData(sparse.csr_matrix(VALUES)).write_zarr(tmp_path / "cells.zarr")
    np.testing.assert_array_equal(fo.read(tmp_path / "cells.zarr").X.toarray(), VALUES)


def test_raw_values_come_with_their_own_genes(tmp_path):
    whole = ad.AnnData(VALUES, obs=pd.DataFrame({"donor": ["d", "d"]}, ["c1", "c2"]))
    scaled = whole[:, :2].copy()
    scaled.X, scaled.raw = scaled.X - 9, whole
    scaled.write_h5ad(tmp_path / "cells.h5ad")
    for data, layer in [
        (scaled.raw, None),
        (scaled, "raw"),
        (fo.read(tmp_path / "cells.h5ad", raw=True), None),
        (fo.read(tmp_path / "cells.h5ad", backed=True), "raw"),
    ]:
        assert fo.pseudobulk(data, "donor", min_cells=1, layer=layer).X.tolist() == [[1, 5, 9]]
