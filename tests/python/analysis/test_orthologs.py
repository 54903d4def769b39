import numpy as np
import pandas as pd
import pytest
from anndata import AnnData, read_h5ad
from scipy import sparse

import factorome as fo
from factorome.model import limits

pytestmark = pytest.mark.filterwarnings("error::factorome.FactoromeWarning")

NAN = np.nan
ORTHOGROUPS = "Orthogroup\tA\tB\tC\nOG1\ta1, a2\tb1\tc1\nOG2\ta3\tb2, b9\t\nOG3\t\t\tc2\n"
JOINED = pd.DataFrame(
    {"OG1": [3, 30, 5, 50, 7, 70], "OG2": [3, 30, 6, 60, NAN, NAN]},
    index=["A1", "A2", "B1", "B2", "C1", "C2"],
    dtype=float,
)


def species(name, values):
    genes = [f"{name.lower()}{i + 1}" for i in range(len(values))]
    return pd.DataFrame(np.outer([1, 10], values), [f"{name}1", f"{name}2"], genes)


@pytest.fixture
def data():
    return {"A": species("A", [1, 2, 3, 4]), "B": species("B", [5, 6]), "C": species("C", [7, 8])}


@pytest.fixture
def table(tmp_path):
    path = tmp_path / "Orthogroups.tsv"
    path.write_text(ORTHOGROUPS)
    return path


def assert_values(result, expected):
    assert (list(result.obs_names), list(result.var_names)) == (
        list(expected.index),
        list(expected),
    )
    np.testing.assert_allclose(result.to_df(), expected)


def test_paralogs_are_summed_a_lacking_group_is_nan_and_losses_are_listed(data, table, tmp_path):
    result = fo.join_orthologs(data, table)
    assert_values(result, JOINED)
    assert result.obs["species"].tolist() == list("AABBCC")
    assert result.var["A"].tolist() == ["a1, a2", "a3"]
    assert result.uns["factorome_dropped"].set_index("name")["reason"].to_dict() == {
        "a4": "not in the ortholog table: A",
        "c2": "its group is in fewer than 2 species: OG3, C",
        "b9": "in the ortholog table but not in the data: B",
    }
    result.write_h5ad(tmp_path / "joined.h5ad")
    assert_values(read_h5ad(tmp_path / "joined.h5ad"), JOINED)


def test_normalised_values_are_averaged(data, table):
    result = fo.join_orthologs({name: values / 16 for name, values in data.items()}, table)
    assert_values(result, JOINED.assign(OG1=[1.5, 15, 5, 50, 7, 70]) / 16)
    assert set(result.uns["factorome_orthologs"]["paralogs"].values()) == {"mean"}


def test_species_on_different_scales_are_pointed_out(data, table):
    with pytest.warns(fo.FactoromeWarning, match="A, B look like counts, and those of C"):
        fo.join_orthologs(data | {"C": np.log(data["C"])}, table)


def test_the_options_choose_the_groups(data, table):
    assert_values(fo.join_orthologs(data, table, paralogs="drop"), JOINED[["OG2"]])
    assert_values(fo.join_orthologs(data, table, min_species=3), JOINED[["OG1"]])
    assert list(fo.join_orthologs(data, table, min_species=1).var["n_species"]) == [3, 2, 1]


def test_rows_that_share_a_gene_are_one_group_but_placeholders_join_nothing(data):
    pairs = pd.DataFrame(
        {
            "Gene stable ID": ["a1", "a2", "a3", "a4"],
            "Other gene stable ID": ["b1", "b1", "b2", None],
            "C.pep": ["c1", "*", "*", "*"],
        }
    )
    assert_values(fo.join_orthologs(data, pairs), JOINED.set_axis(["a1", "a3"], axis="columns"))


def test_named_groups_that_share_a_gene_are_merged_and_listed(data, table):
    table.write_text(ORTHOGROUPS.replace("a1, a2", "a1") + "OG4\ta2\tb1\t\n")
    result = fo.join_orthologs(data, table)
    assert_values(result, JOINED)
    last = ["ortholog group", "OG4", "merged with a group that shares a gene: OG1"]
    assert result.uns["factorome_dropped"].iloc[-1].tolist() == last


def test_sparse_species_stay_sparse_where_no_group_is_lacking(data, table):
    cells = {name: AnnData(values) for name, values in data.items()}
    for one in cells.values():
        one.X = sparse.csc_matrix(one.X)
    complete = fo.join_orthologs(cells, table, min_species=3)
    assert sparse.issparse(complete.X)
    assert_values(complete, JOINED[["OG1"]])
    assert_values(fo.join_orthologs(cells, table), JOINED)


def test_files_with_the_same_sample_names_are_told_apart_by_the_sheet(data, table, tmp_path):
    files = {name: tmp_path / f"{name}.csv" for name in data}
    for name, values in data.items():
        values = values.set_axis(["t1", "t2"])
        (values if name == "B" else values.T).to_csv(files[name])
    sheet = tmp_path / "samples.csv"
    rows = ["t2,C,x", "t1,C,w", "t1,A,1", "t2,A,2", "t1,B,3", "t2,B,4", "t3,B,5"]
    sheet.write_text("\n".join(["sample,species,colony", *rows]))
    with pytest.warns(fo.FactoromeWarning, match="'colony' .* text"):
        result = fo.join_orthologs(files, table, samples=sheet)
    assert_values(result, JOINED.set_axis([f"{s}_t{t}" for s in "ABC" for t in (1, 2)]))
    assert result.obs.to_dict("list") == {"species": list("AABBCC"), "colony": list("1234wx")}
    assert result.uns["factorome_dropped"]["name"].iloc[-1] == "t3"


def test_a_simulated_study_survives_being_split_into_paralogs():
    rng = np.random.default_rng(0)
    study = fo.datasets.simulate(n_genes=200, n_colonies=3)
    expected = study.to_df().astype(float)
    data, table = {}, pd.DataFrame(index=study.var_names.rename("Orthogroup"))
    for name, counts in study.to_df().groupby(study.obs["species"], observed=True):
        counts = counts.loc[:, rng.random(study.n_vars) > 0.2]
        expected.loc[counts.index, ~study.var_names.isin(counts.columns)] = NAN
        part = pd.DataFrame(rng.binomial(counts, 0.5), counts.index, counts.columns)
        split = pd.concat(
            [part.add_prefix(f"{name}a"), (counts - part).add_prefix(f"{name}b")], axis=1
        )
        data[name] = split.sample(frac=1, axis="columns", random_state=0)
        table[name] = pd.Series({gene: f"{name}a{gene}, {name}b{gene}" for gene in counts})
    result = fo.join_orthologs(data, table, samples=study.obs, min_species=1)
    assert_values(result, expected.dropna(axis="columns", how="all"))
    assert result.obs["time"].tolist() == study.obs["time"].tolist()


@pytest.mark.parametrize(
    ("change", "options", "message"),
    [
        ({"B": species("X", [1, 2])}, {}, "No gene of B .* table has b1, b2, b9, .* have x1, x2"),
        ({"D": species("D", [1, 2])}, {}, "no column 'D'.*Orthogroup, A, B, C"),
        ({"B": "absent.csv"}, {}, "Species B: absent.csv does not exist"),
        ({}, {"samples": JOINED[1:]}, "Species A: .* no row in the sample table: A1"),
        ({}, {"paralogs": "drop", "min_species": 3}, "No ortholog group is left"),
        ({}, {"paralogs": "max"}, "`paralogs` must be"),
        ({}, {"min_species": 4}, "there are 3 species"),
    ],
)
def test_what_cannot_be_joined_is_refused(data, table, change, options, message):
    with pytest.raises(fo.InputError, match=message):
        fo.join_orthologs(data | change, table, **options)


def test_a_join_that_cannot_fit_is_refused(data, table, monkeypatch):
    orthologs = pd.read_table(table)
    monkeypatch.setattr(limits, "available_memory", lambda: 10)
    with pytest.raises(fo.InputError, match=r"Joining 6 samples on 2 ortholog groups .* GB"):
        fo.join_orthologs(data, orthologs)


def test_each_row_of_orthofinders_pairwise_table_is_its_own_group(data, table):
    table.write_text("Orthogroup\tA\tB\nOG1\ta1, a2\tb1\nOG1\ta3\tb2\n")
    del data["C"]
    assert_values(fo.join_orthologs(data, table), JOINED[:4].set_axis(["OG1.1", "OG1.2"], axis=1))


@pytest.mark.parametrize("organisms", [("A", "B", "C"), ("a, laboratory", "Homo", "Danio")])
def test_a_table_with_a_row_for_each_gene_gives_the_same_groups(data, organisms):
    groups = {"OG1": ["a1", "a2", "b1", "c1"], "OG2": ["a3", "b2"]}
    rows = [(key, organisms["abc".index(g[0])], 9, g) for key in groups for g in groups[key]]
    table = pd.DataFrame(
        rows, columns=["DB Class Key", "Common Organism Name", "Taxon ID", "Symbol"]
    )
    assert_values(fo.join_orthologs(data, table), JOINED)
