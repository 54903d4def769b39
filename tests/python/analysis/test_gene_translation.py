"""Human and mouse genes meet under any of their names, and nothing else is taken for them."""

import json
import re
import warnings

import numpy as np
import pandas as pd
import pytest

import factorome as fo
from factorome.genes import meeting
from factorome.genes.identity import align_genes
from factorome.nomenclature.recognition import with_symbols
from factorome.nomenclature.table import gene_table

pytestmark = pytest.mark.filterwarnings("ignore:Translated the names")

# Symbol, Ensembl ID and Entrez ID, in human and then in mouse.
KNOWN = [
    ("TP53", "ENSG00000141510", "7157", "Trp53", "ENSMUSG00000059552", "22059"),
    ("ACTB", "ENSG00000075624", "60", "Actb", "ENSMUSG00000029580", "11461"),
    ("CA2", "ENSG00000104267", "760", "Car2", "ENSMUSG00000027562", "12349"),
    ("C3", "ENSG00000125730", "718", "C3", "ENSMUSG00000024164", "12266"),
]
NAMINGS = [(o, kind) for o in ("human", "mouse") for kind in ("symbol", "ensembl", "entrez")]


def translated(names, to="symbol", organism=None):
    return fo.translate_genes(names, to=to, organism=organism)["translation"].tolist()


def aligned(wanted, known, **options):
    found = align_genes(pd.Index(wanted), pd.Index(known), **options)
    return [known[i] if i >= 0 else None for i in found.positions]


@pytest.fixture(scope="module")
def names():
    """600 genes under each naming, with the columns in the order of NAMINGS."""
    symbols = fo.datasets.influenza().var_names[:900]
    table = pd.DataFrame({f"{o} {kind}": translated(symbols, kind, o) for o, kind in NAMINGS})
    table["versioned"] = table["human ensembl"] + [f".{1 + i % 12}" for i in range(len(table))]
    return table.dropna().drop_duplicates("human symbol").head(600)


@pytest.fixture(scope="module")
def values(names):
    """Logs with two programmes, of the first 50 genes and the next 50."""
    rng = np.random.default_rng(0)
    logs = rng.normal(8, 1, len(names)) + rng.normal(0, 0.3, (40, len(names)))
    logs[:, :100] += np.repeat(rng.normal(size=(40, 2)) * [1.5, 1], 50, axis=1)
    return pd.DataFrame(logs, [f"s{i}" for i in range(40)], list(names["human symbol"]))


@pytest.fixture(scope="module")
def sets(names):
    genes = names["human symbol"].tolist()
    return {f"set {i}": genes[i : i + 50] for i in range(0, 600, 50)}


def named(values, names, naming):
    return values.set_axis(list(names[naming]), axis=1)


def pca(values):
    return fo.pca(values, rank=2, resamples=0)


@pytest.mark.slow
@pytest.mark.parametrize("source", range(6))
def test_known_genes_translate_between_all_namings(source):
    columns = [list(column) for column in zip(*KNOWN, strict=True)]
    for (organism, kind), expected in zip(NAMINGS, columns, strict=True):
        assert translated(columns[source], kind, organism) == expected
    own = fo.translate_genes(columns[source])
    assert set(own["organism"]) == {NAMINGS[source][0]}


def test_the_table_has_a_row_and_a_status_for_each_name():
    given = ["TP53", "IL8", "OAS1", None, "nonsense", "ENSG00000141510.17", 7157.0, "TP53"]
    table = fo.translate_genes(given, organism="mouse")
    assert table["translation"].tolist() == ["Trp53", *[None] * 4, *["Trp53"] * 3]
    assert table["status"].tolist()[:5] == [
        *("translated", "no ortholog", "ambiguous", "unknown", "unknown")
    ]
    assert {"Oas1a", "Oas1g"} < set(table.at[2, "candidates"].split(";"))
    assert fo.translate_genes("IL8").iloc[0].tolist()[1:4] == ["CXCL8", "human", "other name"]
    assert fo.translate_genes([]).shape == (0, 5)


def test_a_mouse_gene_that_the_table_lacks_gets_no_human_id_unasked():
    genes = ["Xist", "H19", "Trp53", "Actb"]
    assert translated(genes, "ensembl")[:2] == [None, "ENSMUSG00000000031"]
    assert translated(genes, organism="human") == ["XIST", "H19", "TP53", "ACTB"]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"names": ["TP53"], "to": "refseq"}, "symbol, ensembl, entrez"),
        ({"names": ["TP53"], "organism": "rat"}, "human or mouse"),
        ({"names": pd.DataFrame({"gene": ["TP53"]})}, "list of gene names"),
        ({"names": None}, "list of gene names"),
    ],
)
def test_bad_options_are_refused(options, message):
    with pytest.raises(fo.InputError, match=message):
        fo.translate_genes(**options)


def test_one_to_one_orthologs_are_one_to_one():
    table = gene_table()
    paired = np.flatnonzero(table.partner >= 0)
    assert len(paired) == table.orthologs["chosen"].sum() > 2 * 17_000
    np.testing.assert_array_equal(table.partner[table.partner[paired]], paired)


@pytest.mark.slow
@pytest.mark.parametrize("naming", [*(" ".join(naming) for naming in NAMINGS[1:]), "versioned"])
def test_the_verbs_meet_under_every_naming(names, values, sets, naming):
    other = named(values, names, naming)
    fit, other_fit = pca(values), pca(other)
    with pytest.warns(fo.FactoromeWarning, match="Translated the names of [1-9]"):
        found = fo.enrich(other_fit, sets)
    expected = fo.enrich(fit, sets)
    assert expected["gene_set"][0] == "set 0"
    pd.testing.assert_frame_equal(found.drop(columns="genes"), expected.drop(columns="genes"))
    assert set(";".join(found["genes"]).split(";")) <= set(other.columns)
    np.testing.assert_allclose(fo.project(fit, other.iloc[:, ::-1]), fit.scores, atol=1e-4)
    matches = fo.match_factors(fit, other_fit).query("reciprocal")
    np.testing.assert_allclose(matches["similarity"], [1, 1])
    both = fo.cross_svd({"a": values, "b": other.iloc[:, ::-1]}, rank=2, resamples=0)
    assert both.gene_names.tolist() == [*values.columns, *other.columns]


@pytest.mark.slow
def test_a_fit_is_preserved_in_and_transferred_to_the_other_species(names, values):
    fit, other = pca(values), named(values, names, "mouse ensembl")
    pd.testing.assert_frame_equal(fo.preservation(fit, other), fo.preservation(fit, values))
    pd.testing.assert_frame_equal(fo.transfer(fit, other).scores, fo.transfer(fit, values).scores)


@pytest.mark.slow
def test_plier_takes_a_prior_of_other_names(names, values, sets):
    other = named(values, names, "mouse ensembl")
    fit, other_fit = (fo.plier(data, sets, rank=2) for data in (values, other))
    np.testing.assert_allclose(other_fit.loadings, fit.loadings)
    assert other_fit.genes.index.equals(other.columns)


def test_human_and_mouse_are_joined_without_a_table(names, values):
    mouse = named(values, names, "mouse entrez").iloc[:, :0:-1]
    joined = fo.join_orthologs({"human": values, "mouse": mouse})
    np.testing.assert_allclose(joined.X, np.vstack([values.iloc[:, 1:]] * 2))
    assert joined.var["mouse"].tolist() == names["mouse entrez"].tolist()[1:]
    assert joined.uns["factorome_dropped"]["name"].tolist() == [values.columns[0]]
    unknown = values.set_axis([f"G{i}" for i in range(600)], axis=1)
    with pytest.raises(fo.InputError, match="a table of orthologs is needed"):
        fo.join_orthologs({"a": unknown, "b": unknown})


@pytest.mark.slow
def test_an_ortholog_table_may_name_genes_otherwise_than_the_data(names, values):
    # The table's own pairs count, even where they are not the bundled ones.
    table = pd.DataFrame(
        {
            "left": names["mouse ensembl"].to_numpy()[::-1],
            "right": names["human ensembl"].to_numpy(),
        }
    )
    data = {
        "human": named(values, names, "versioned"),
        "mouse": named(values, names, "mouse symbol"),
    }
    joined = fo.join_orthologs(data, table)
    assert joined.var["human"].tolist() == names["versioned"].tolist()
    assert joined.var["mouse"].tolist() == names["mouse symbol"].tolist()[::-1]


@pytest.mark.slow
def test_printouts_plots_and_the_report_show_symbols(names, values, sets, tmp_path):
    by_id = named(values, names, "versioned")
    by_id.iloc[:, -1] = 8.0
    fit = pca(by_id)
    strongest = names["human symbol"].iloc[fit.loadings["F1"].abs().argmax()]
    assert strongest in repr(fit).split()
    assert "ENSG" not in repr(fit)
    fo.report(fit, tmp_path / "report.html", gene_sets=sets)
    page = (tmp_path / "report.html").read_text()
    index = re.search(r'application/json"[^>]*>(.*?)</script>', page, re.S)[1]
    assert f'data-gene="{strongest}"' in page
    factors = page.replace(index, "").partition("<table")[2].partition('id="dropped"')[0]
    assert "set 0" in factors
    assert "ENSG" not in factors
    index = json.loads(index)
    assert (index["names"], index["ids"]) == (list(values.columns[:-1]), list(by_id.columns[:-1]))
    assert index["dropped"][0][1:] == [[values.columns[-1]], [by_id.columns[-1]]]


def test_lists_that_are_named_alike_never_read_the_table(names, monkeypatch):
    monkeypatch.setattr(meeting, "gene_table", lambda: pytest.fail("The table was read."))
    for naming in names:
        genes = names[naming].tolist()
        with warnings.catch_warnings(action="error"):
            assert aligned(genes[:400], genes[300:]) == [None] * 300 + genes[300:400]


def test_versions_are_ignored_in_any_species():
    fish = [f"ENSDARG{i:011d}" for i in range(3)]
    known = [f"{fish[0]}.4", f"{fish[1]}.1", f"{fish[1]}.2"]
    with pytest.warns(fo.FactoromeWarning, match=f"of 1 gene,.*Ambiguous.*{known[1]}"):
        assert aligned([f"{fish[0]}.9", *fish[1:]], known) == [known[0], None, None]
    assert aligned(["SPAC212.11"], ["SPAC212.12"]) == [None]


@pytest.mark.slow
@pytest.mark.parametrize("size", [30, 2_000, 60_000])
def test_row_numbers_are_not_entrez_ids(size):
    rows = np.arange(1, size + 1)
    filtered = rows[np.random.default_rng(0).random(size) < 0.4]
    symbols = pd.Index(gene_table().main_names("symbol")[:30_000]).unique()
    for numbers in (rows, filtered, rows + 7_892_500):
        numbers = pd.Index(numbers.astype(str), dtype=object)
        assert (align_genes(numbers, symbols).positions < 0).all()
        assert with_symbols(numbers).equals(numbers)


@pytest.mark.parametrize(
    "genes",
    [
        "CDC42 RAD51 ACT1 GAL4 CDC28 ADH1 TDH3 HIS3 URA3 LEU2",  # yeast
        "Cdc42 Myc Act5C Dl wg hh Ubx Antp Adh Sxl",  # fly
        "recA lacZ rpoB gyrA dnaK crp fur ada cat gss",  # E. coli
    ],
)
def test_other_species_symbols_are_not_translated(genes):
    ids = translated(["CDC42", "RAD51", "MYC", "TRAF3IP2", "LGALS4", "CRP", "ADA"], "ensembl")
    assert aligned(genes.split(), ids) == [None] * 10
    with pytest.warns(fo.FactoromeWarning, match="do not look like"):
        assert translated(genes.split()) == [None] * 10


def test_a_shared_symbol_gives_way_where_it_means_another_gene():
    # Mouse Gstm5 is the ortholog of human GSTM3, and Gstm3 is not.
    mouse = ["Gstm3", "Gstm5", "Actb", "Xist", "Nat1"]
    with pytest.warns(fo.FactoromeWarning, match="different genes in human and mouse.*GSTM3"):
        assert aligned(["GSTM3", "ACTB", "XIST", "NAT1"], mouse) == mouse[1:]


def test_of_several_orthologs_only_a_clear_best_is_matched():
    mouse = ["Ins1", "Ins2", "Oas1a", "Oas1g", "Actb", "Actg1"]
    with pytest.warns(fo.FactoromeWarning, match="not matched: Ins1, Oas1a, Oas1g, OAS1\\."):
        assert aligned(["INS", "OAS1", "ACTB"], mouse) == ["Ins2", None, "Actb"]


def test_of_several_names_for_one_gene_the_main_one_is_matched():
    main, haplotype, another = "ENSG00000206503", "ENSG00000235657", "ENSG00000231834"
    assert aligned(["HLA-A"], [haplotype, main]) == [main]
    assert aligned(["HLA-A"], [haplotype]) == [haplotype]
    assert aligned(["HLA-A"], [haplotype, another]) == [None]
    cxcl8 = ["ENSG00000169429"]
    assert aligned(["IL8", "CXCL8"], cxcl8) == [None, *cxcl8]
    assert aligned(["IL8", "CXCL8"], cxcl8, one_to_one=False) == cxcl8 * 2


@pytest.mark.slow
def test_renamed_orthologs_are_expressed_alike_in_human_and_mouse(shared_data):
    human, mouse = (
        np.log(pd.read_csv(shared_data / f"midbrain/{name}.csv.gz", index_col=0).mean(axis=1))
        for name in ("human", "mouse")
    )
    left, right = align_genes(human.index, mouse.index).pairs
    renamed = human.index[left].str.upper() != mouse.index[right].str.upper()
    assert renamed.sum() > 500
    assert np.corrcoef(human.iloc[left[renamed]], mouse.iloc[right[renamed]])[0, 1] > 0.5
