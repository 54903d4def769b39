import gzip

import numpy as np
import pandas as pd
import pytest

import factorome as fo
from factorome.genes.identity import align_genes, symbols_of
from factorome.genes.sets import match_gene_sets

SETS = {
    "interferon alpha, early": ["STAT1", "MX1", "NA", "SEPT1"],
    "cell cycle": ["CDK1", "STAT1", "1e5"],
    "Gène": ["TOP2A", "CDK1"],
}
GMT = "".join(f"{name}\tabout it\t" + "\t".join(genes) + "\n" for name, genes in SETS.items())
PAIRS = pd.DataFrame([(n, g) for n, genes in SETS.items() for g in genes], columns=["set", "gene"])
MATRIX = pd.crosstab(PAIRS["gene"], PAIRS["set"])


def unordered(sets):
    return {name: sorted(genes) for name, genes in sets.items()}


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("a.gmt", GMT),
        ("a.txt", GMT),
        ("a.gmt.gz", GMT),
        ("a.txt.gz", GMT),
        ("a.gmt", "\ufeff" + GMT.replace("\n", "\r\n")),
        ("a.txt", GMT.replace("\n", "\t\t\t\n\n")),
        ("a.gmt", GMT.replace("about it", "")),
        ("a.gmt", GMT.replace("MX1", "MX1\t\tSTAT1 \tMX1")),
        ("a.gmt", GMT.replace("CDK1", "CDK1,1.0")),
        ("a.gmt", "# version 2\nMy sets\n" + GMT),
        ("a.csv", PAIRS.to_csv(index=False)),
        ("a.csv", PAIRS.to_csv()),
        ("a.csv", PAIRS.to_csv(index=False, sep=";")),
        ("a.tsv", PAIRS.to_csv(index=False, header=False, sep="\t")),
        ("a.txt", PAIRS[["gene", "set"]].to_csv(index=False, header=False, sep="\t")),
        ("a.txt", PAIRS.to_csv(sep="\t", index_label=False)),
        (
            "a.csv",
            PAIRS.set_axis(["source", "target"], axis=1).assign(weight=1).to_csv(index=False),
        ),
    ],
)
def test_files_give_the_same_sets(tmp_path, name, text):
    path = tmp_path / name
    path.write_bytes(gzip.compress(text.encode()) if name.endswith(".gz") else text.encode())
    assert fo.read_gene_sets(path) == fo.read_gene_sets(str(path)) == SETS


@pytest.mark.parametrize(
    "write",
    [
        lambda path: MATRIX.to_csv(path),
        lambda path: MATRIX.astype(float).to_csv(path, float_format="%e"),
        lambda path: MATRIX.astype(float).to_csv(path, sep="\t", index_label=False),
        lambda path: MATRIX.astype(bool).rename_axis(None).to_csv(path, sep="\t"),
    ],
)
def test_binary_matrix_files(tmp_path, write):
    write(tmp_path / "prior.txt")
    assert unordered(fo.read_gene_sets(tmp_path / "prior.txt")) == unordered(SETS)


def test_spreadsheet(tmp_path):
    PAIRS.to_excel(tmp_path / "sets.xlsx", index=False)
    assert fo.read_gene_sets(tmp_path / "sets.xlsx") == SETS


@pytest.mark.parametrize(
    "source",
    [
        SETS,
        {name: set(genes) for name, genes in SETS.items()},
        {name: np.array([*genes, None], dtype=object) for name, genes in SETS.items()},
        PAIRS,
        PAIRS.astype("category").set_axis(["x", "y"], axis=1),
        PAIRS.set_axis(["gs_name", "gene_symbol"], axis=1).assign(gs_cat="H"),
        MATRIX,
        MATRIX.astype(bool),
        MATRIX.reset_index(),
        [{"cell cycle": SETS["cell cycle"]}, PAIRS[PAIRS["set"] != "cell cycle"]],
    ],
)
def test_objects_give_the_same_sets(source):
    assert unordered(fo.read_gene_sets(source)) == unordered(SETS)


def test_go_annotation_of_a_non_model_species(tmp_path):
    path = tmp_path / "annotation.tsv"
    path.write_text(
        "g1\tGO:0000001;GO:0000002\ng2\t-\ng3\tGO:0000002, GO:0000003\ng4\tGO:0000001\n"
    )
    expected = {"GO:0000001": ["g1", "g4"], "GO:0000002": ["g1", "g3"], "GO:0000003": ["g3"]}
    assert fo.read_gene_sets(path) == expected


def test_entrez_ids_are_text(tmp_path):
    table = pd.DataFrame({"term": ["a", "a", "b"], "entrez": [7157.0, 1.0, 672.0]})
    assert fo.read_gene_sets(table) == {"a": ["7157", "1"], "b": ["672"]}
    (tmp_path / "a.txt").write_text("a\t\t7157\t1\nb\t\t672\t2\t3\n")
    assert fo.read_gene_sets(tmp_path / "a.txt") == {"a": ["7157", "1"], "b": ["672", "2", "3"]}


def test_sets_of_one_name_are_both_kept(tmp_path):
    (tmp_path / "a.gmt").write_text("x\t\tA\nx\t\tB\nx (2)\t\tC\n")
    sets = fo.read_gene_sets([tmp_path / "a.gmt", {"x": "D"}])
    assert sets == {"x": ["A"], "x (3)": ["B"], "x (2)": ["C"], "x (4)": ["D"]}


def test_real_library(shared_data):
    sets = fo.read_gene_sets(shared_data / "gene_sets/hallmark.gmt.gz")
    assert len(sets) == 50
    assert max(map(len, sets.values())) == 200


@pytest.mark.parametrize(
    ("source", "message"),
    [
        ("absent/sets.gmt", "does not exist"),
        (3, "not int"),
        ({}, "no genes"),
        (["STAT1", "MX1"], "look like genes"),
        ({"library": SETS}, "pass them as a list"),
        (MATRIX * 2, "gene 1e5 has 2|gene CDK1 has 2"),
        (MATRIX.reset_index(drop=True), "no gene names"),
        (pd.DataFrame({"a": ["x"], "b": ["y"], "c": ["z"]}), "gene_set and gene"),
    ],
)
def test_refusals(source, message):
    with pytest.raises(fo.InputError, match=message):
        fo.read_gene_sets(source)


@pytest.mark.parametrize(
    ("name", "text", "message"),
    [
        ("a.gmt", "", "no gene sets"),
        ("a.gmt", "a\tX\nb\tY\n", "name it .tsv"),
        ("a.gmt", "a\t\tX\nb na Y Z\nc\t\tX\n", "no tabs"),
        ("a.csv", "gene,a,b\nX,1,0\nY,0,yes\n", "gene Y"),
        ("a.csv", "a,b,c\n1,0,1\n0,1,1\n", "must name the genes"),
        ("a.csv", "gene,a,b\n", "nothing below its header"),
        ("a.csv", "s,g,note\n" * 12, "gene_set and gene"),
    ],
)
def test_refused_files(tmp_path, name, text, message):
    (tmp_path / name).write_text(text)
    with pytest.raises(fo.InputError, match=message):
        fo.read_gene_sets(tmp_path / name)


@pytest.mark.parametrize(
    ("wanted", "known", "expected"),
    [
        (["STAT1", "MX1"], ["Mx1", "Stat1"], [1, 0]),
        (["Stat1", "STAT1"], ["Stat1"], [0, 0]),
        (["DL"], ["Dl", "dl"], [-1]),
        (["dl", "Dl"], ["Dl", "dl"], [1, 0]),
        (["dl", "Dl"], ["Dl"], [-1, 0]),
    ],
)
def test_case_is_ignored_only_where_that_is_unambiguous(wanted, known, expected):
    assert (
        align_genes(pd.Index(wanted), pd.Index(known), one_to_one=False).positions.tolist()
        == expected
    )


def match(sets, genes, gene_symbols=None, min_size=5):
    symbols = symbols_of(genes, genes.index, gene_symbols)
    return match_gene_sets(sets, genes, symbols, min_size=min_size)


def test_ensembl_ids_point_to_the_column_of_symbols():
    symbols = [f"GENE{i}" for i in range(40)]
    genes = pd.DataFrame({"length": 1, "name": symbols}, [f"ENSG{i:011d}" for i in range(40)])
    sets = {"a": symbols[:20], "b": symbols[15:]}
    with pytest.raises(fo.InputError, match=r"ENSG00000000000.*GENE0.*gene_symbols='name'"):
        match(sets, genes)
    with pytest.raises(fo.InputError, match=r"ENSG00000000000.*GENE0.*gene_symbols="):
        match(sets, genes[[]])
    with pytest.raises(fo.InputError, match="length, name"):
        match(sets, genes, "symbol")
    assert match(sets, genes, "name").sizes.tolist() == [20, 25]
    with pytest.raises(fo.InputError, match=r"None of the 2 .* share 40 genes.* has 25"):
        match(sets, genes, "name", min_size=30)


def test_a_transposed_matrix_is_recognised():
    genes = pd.DataFrame(index=[f"g{i}" for i in range(30)])
    sets = fo.read_gene_sets(pd.DataFrame(1, ["a", "b"], genes.index))
    with pytest.raises(fo.InputError, match="swapped"):
        match(sets, genes)


MARKERS = {"Tcell": ["CD3D", "CD3E", "IL7R"], "Bcell": ["CD19", "MS4A1"], "NK": ["NKG7", "GNLY"]}


@pytest.mark.parametrize("names", [MARKERS, ["NK", "Tcell", "Bcell"], ["NK", "Bcell"]])
def test_sets_in_columns_and_in_rows(tmp_path, names):
    sets = {name: MARKERS[name] for name in names}
    table = pd.DataFrame({name: pd.Series(genes) for name, genes in sets.items()})
    table.to_csv(tmp_path / "columns.csv", index=False)
    table.rename(index=lambda i: i + 1).to_csv(tmp_path / "write.csv", na_rep="NA")
    table.T.to_csv(tmp_path / "rows.csv", header=False)
    described = pd.concat([table[:1].map(lambda _: "na"), table])
    described.to_csv(tmp_path / "a.gmx", sep="\t", index=False)
    for source in (table, *tmp_path.iterdir()):
        assert fo.read_gene_sets(source) == sets


def test_sets_of_one_gene_each_are_not_two_columns_of_genes(tmp_path):
    (tmp_path / "a.tsv").write_text("s1\tA\ns2\tB\ns3\tC\n")
    assert fo.read_gene_sets(tmp_path / "a.tsv") == {"s1": ["A"], "s2": ["B"], "s3": ["C"]}


def test_lists_that_could_run_either_way_need_the_option(tmp_path):
    (path := tmp_path / "a.csv").write_text("TFH,NK,ILC\nBCL6,NKG7,KIT\nICOS,GNLY,RORC\n")
    with pytest.raises(fo.InputError, match="layout='sets_in_columns'"):
        fo.read_gene_sets(path)
    assert fo.read_gene_sets(path, layout="sets_in_columns")["NK"] == ["NKG7", "GNLY"]


@pytest.mark.parametrize("sets", [MARKERS, {"a": ["G1", "G2"], "b": ["G3", "G4", "G5"]}])
def test_a_gmt_without_descriptions_keeps_its_first_genes(tmp_path, sets):
    path = tmp_path / "a.gmt"
    path.write_text("".join("\t".join([name, *genes]) + "\n" for name, genes in sets.items()))
    with pytest.warns(fo.FactoromeWarning, match="no descriptions"):
        assert fo.read_gene_sets(path) == sets


@pytest.mark.parametrize(
    "description", ["WP{n}", "GO:{n}", "{name}", "{n}", "KEGG", "http://a/{n}"]
)
def test_a_description_is_no_gene(tmp_path, description):
    lines = [
        "\t".join([name, description.format(n=n, name=name), *genes])
        for n, (name, genes) in enumerate(MARKERS.items())
    ]
    for name in ("a.gmt", "a.txt"):
        (tmp_path / name).write_text("\n".join(lines))
        assert fo.read_gene_sets(tmp_path / name) == MARKERS


@pytest.mark.parametrize(
    "headings",
    [
        ["avg_log2FC", "p_val_adj", "cluster", "gene"],
        ["logfoldchanges", "pvals_adj", "group", "names"],
    ],
    ids=["Seurat", "scanpy"],
)
def test_each_cluster_gives_a_set_of_the_genes_that_mark_it(tmp_path, headings):
    rows = [[1, 0, 0, "A"], [1, 0, 0, "B"], [-1, 0, 1, "A"], [1, 0, 1, "C"], [1, 1, 1, "D"]]
    table = pd.DataFrame(rows, columns=headings)
    table.to_csv(tmp_path / "markers.csv")
    for source in (table, tmp_path / "markers.csv"):
        with pytest.warns(fo.FactoromeWarning, match="5 markers, the 3 that are higher"):
            assert fo.read_gene_sets(source) == {"0": ["A", "B"], "1": ["C"]}
