import base64
import gzip
import html
import io
import json
import re
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

import factorome as fo
from factorome.plotting import drawing
from factorome.reporting import gene_index, sections
from factorome.reporting.svg import layers


def text_of(page):
    body = re.sub(r"<(style|script)\b.*?</\1>", "", page, flags=re.DOTALL)
    return " ".join(html.unescape(re.sub(r"<[^>]*>", " ", body)).split())


def index_of(page):
    return json.loads(re.search(r'id="gene-index">(.*?)</script>', page)[1])


def table_of(page, file="factors"):
    """A table as the reader would save it, by its first column."""
    packed = re.search(f'data-file="{file}" data-csv="(.*?)"', page)[1]
    table = pd.read_csv(io.BytesIO(gzip.decompress(base64.b64decode(packed))), index_col=0)
    return table.fillna({"label": "", "flags": ""})


@pytest.fixture
def write(tmp_path):
    return lambda fit, **options: fo.report(fit, tmp_path / "r.html", **options).read_text("utf-8")


def test_the_report_tells_what_was_found_first_and_the_methods_last(planted, sets_of, write):
    fit = planted(2)
    sets = sets_of(fit) | {"falling": [f"g{i}" for i in range(15, 20)]}
    page = write(fit, gene_sets=sets, title="My study")
    text = text_of(page)
    expected = [
        "My study",
        "2 factors in 240 genes and 48 samples",
        "1 finding , 1 uncertain factor",
        "F1 ↑ set of F1 15 of its genes ↓ falling 5 of its genes",
        "Its 20 genes are led by g0, g1, g2 and g3, which rise with it.",
        "F2 ↑ set of F2 15 of its genes unstable",
        "0.20 20 g20 g21",
        "20 selected genes (15 up, 5 down)",
        "2 genes : constant flat1, flat2",
        f"factorome {fo.__version__} (Planted). The factors were planted. The rank was given.",
        "state (between levels of subject, n = 12)",
        "a custom library of 3 gene sets (the first is “set of F1”; checksum",
        "at least 5 genes in the fit, by the hypergeometric test",
        "also tested at its strongest 30, 100,",
        "rank = 2, seed = 7",
        "A source.",
    ]
    place = 0
    for phrase in expected:
        assert phrase in text[place:]
        place = text.index(phrase, place)
    assert page == write(fit, gene_sets=sets, title="My study")


@pytest.fixture(scope="module")
def influenza():
    return fo.datasets.influenza()


def test_a_sentence_says_in_whom_which_way_and_when(planted, write):
    fit = planted(3)
    hour, ill = fit.samples["hour"], fit.samples["state"] == "ill"
    noise = np.random.default_rng(0).normal(0, 0.1, fit.scores.shape)
    noise[:, 0] = np.resize([1, 1, -1, -1], 12).repeat(4) * np.resize([1, -1, -1, 1], 48)
    scores = pd.DataFrame(
        {"F1": 0.0, "F2": 2.0 * ill + (hour == 12), "F3": -2.0 * ill - (hour == 5)}
    )
    fit = replace(
        fit, scores=scores + noise, modes={}, factors=fit.factors.drop(columns="unstable")
    )
    summaries = table_of(write(fit, covariates=["state", "hour"]))["summary"]
    assert list(summaries.index) == ["F2", "F3", "F1"]
    assert re.search(
        r"higher where state is ill than well .*, and peaks at hour 12\.", summaries["F2"]
    )
    assert re.search(
        r"higher where state is well than ill .*, and falls to its lowest at hour 5\.",
        summaries["F3"],
    )
    assert summaries["F1"].endswith("It follows no sample annotation.")

    drifting = replace(fit, scores=fit.scores.assign(F2=fit.scores["F2"] + 8.0 * ill))
    assert fo.associate(drifting, "hour").set_index("factor").loc["F2", "padj"] < 0.01
    assert "peaks" not in table_of(write(drifting, covariates=["state", "hour"]))["summary"]["F2"]


def test_flagged_factors_stay_out_of_the_findings(planted, write):
    """The fit does not itself flag F1, as one that an older version saved would not."""
    fit = planted(4)
    fit = replace(
        fit,
        scores=fit.scores.assign(F1=fit.scores["F1"] + 100 * (fit.scores.index == "x5")),
        factors=fit.factors.assign(label=["", "", "", "bad sample: x9"]),
    )
    page = write(fit)
    assert table_of(page)[["group", "flags"]].to_records().tolist() == [
        ("F3", "finding", ""),
        ("F2", "uncertain", "unstable"),
        ("F1", "artefact", "single sample"),
        ("F4", "artefact", "bad sample"),
    ]
    found = text_of(re.search(r'<section id="found">.*?</section>', page, re.DOTALL)[0])
    assert re.findall(r"F\d", found) == ["F3"]
    assert "Samples to check: x5, x9." in text_of(page)


def test_a_factor_of_two_samples_is_uncertain_unless_they_are_a_condition(planted, write):
    fit = planted(1)
    pair = fit.scores.index.isin(["x3", "x20"])
    noise = np.random.default_rng(0).normal(0, 0.1, len(pair))
    fit = replace(fit, scores=fit.scores.assign(F1=noise + pair), modes={})
    row = table_of(write(fit)).loc["F1"]
    assert (row["group"], row["flags"]) == ("uncertain", "two samples")
    assert set(row["samples_to_check"].split(";")) == {"x3", "x20"}
    treated = replace(fit, samples=fit.samples.assign(heated=pair))
    assert table_of(write(treated)).loc["F1", "group"] == "finding"


@pytest.mark.slow
def test_plier_labels_show_their_evidence_and_its_outlier_is_set_apart(influenza, write):
    fit = fo.plier(influenza, fo.datasets.gene_sets("blood"), rank=20)
    squares = fit.scores**2
    lone = squares.columns[squares.max() / squares.sum() > 0.8]
    assert len(lone)
    page = write(fit, unit="subject")
    table, text = table_of(page), text_of(page)
    assert (table["group"][lone] == "artefact").all()
    assert table["samples_to_check"][lone].tolist() == squares[lone].idxmax().tolist()
    links = fit.tables["pathways"].set_index(["factor", "gene_set"])["auc"]
    labels = table["label"][table["label"] != ""]
    assert len(labels) > 5
    for factor, label in labels.items():
        assert f"{label} AUC {links[factor, label]:.2f}" in text
    assert "A label with an AUC is" in text
    assert "A label with an arrow" not in text
    assert "The prior was taken from the blood transcription modules" in text


@pytest.mark.slow
def test_variance_is_about_the_means_of_genes_that_were_not_centred(influenza, write):
    fit = fo.pca(influenza, rank=5, resamples=0)
    values = np.asarray(influenza.X, float)
    values = (values - values.mean(axis=1, keepdims=True)) / values.std(axis=1, keepdims=True)
    values -= values.mean(axis=0)
    expected = np.square(values @ fit.loadings.to_numpy()).sum(axis=0) / np.square(values).sum()
    page = write(fit, unit="subject")
    table = table_of(page).sort_index()
    np.testing.assert_allclose(table["variance_about_means"], expected, rtol=0.01)
    assert f"explaining {expected.sum():.0%} of the variation" in text_of(page)
    assert table.loc["F1", ["group", "flags"]].tolist() == ["artefact", "mean expression"]


@pytest.mark.slow
def test_programmes_show_their_design_and_effects(write):
    data = fo.datasets.simulate(n_genes=600)
    fit = fo.programmes(data, ["colony", "time"], splits=0)
    page = write(fit)
    text, first = text_of(page), fit.factors.iloc[0]
    genes = fo.select_genes(fit, "F1").query("selected")
    assert table_of(page, "F1 selected genes")["effect"].tolist() == pytest.approx(
        list(genes["effect"])
    )
    share = fit.tables["design_shares"].query("factor == 'F1'").nlargest(1, "share").iloc[0]
    for phrase in (
        f"median log2 effect {genes['effect'].abs().median():.2f}",
        f"carried by {first['n_samples']} of {len(data)} samples and {first['n_subjects']} of",
        f"{share['term']} {share['share']:.0%}",
        "F1: largest effects",
        "F1: course over time with 95% intervals",
        "Time courses of the findings bands: 95%",
        "It is conserved if present in every group",
    ):
        assert phrase in text
    assert "a quarter of an even share" in text.partition("were analysed with")[2]


@pytest.mark.slow
def test_a_sentence_agrees_with_the_species_that_a_factor_is_in(write):
    fit = fo.sparse_cp(
        fo.datasets.simulate(n_genes=800), ["colony", "time"], rank=6, sparsity=2.0, resamples=0
    )
    table = table_of(write(fit))
    specific = table[table["pattern"].str.startswith("specific")]
    assert len(specific)
    for row in specific.itertuples():
        assert re.findall(r"\bsp\d", row.summary) == [row.pattern.split()[-1]]


def test_an_unnamed_set_is_no_label(planted, write):
    sets = {
        "TBA (M1)": [f"g{i}" for i in range(15)],
        "named": [f"g{i}" for i in range(8)],
        "TBA (M2)": [f"g{i}" for i in range(20, 35)],
    }
    assert table_of(write(planted(2), gene_sets=sets))["label"].tolist() == ["named (up)", ""]


def test_the_methods_name_the_library(planted, sets_of, write, tmp_path):
    blood = fo.datasets.gene_sets("blood")
    fit = planted(1, names=sorted({gene for genes in blood.values() for gene in genes})[:200])
    path = tmp_path / "mine.gmt"
    path.write_text("a\t\t" + "\t".join(fit.genes.index[:30]))
    for options, name in [
        ({"gene_sets": blood}, "the 346 gene sets of the blood transcription modules of Li"),
        ({"gene_sets": path}, "of the file mine.gmt"),
        ({"gene_sets": sets_of(fit), "library": "Reactome 90"}, "of Reactome 90"),
    ]:
        assert name in text_of(write(fit, **options))


def test_the_report_can_draw_every_layer_that_matplotlib_can():
    assert layers.LAYERS.keys() >= drawing._LAYERS.keys()


def test_a_fit_without_factors_says_why(planted, write):
    text = text_of(write(planted(0), gene_sets={"a": [f"g{i}" for i in range(30)]}))
    assert "No factors in 200 genes" in text
    assert "What was found Nothing recurs." in text


def test_cautions_reach_the_reader_as_well_as_the_caller(planted, write):
    fit = planted(1)
    fit = replace(
        fit, modes={}, info={**fit.info, "converged": False, "stop_reason": "time ran out"}
    )
    subjects = fit.samples["subject"]
    fit = replace(
        fit, samples=fit.samples.assign(subject=subjects.mask(subjects == subjects.iloc[0]))
    )
    with pytest.warns(fo.FactoromeWarning, match="left out of the tests"):
        text = text_of(write(fit))
    assert "left out of the tests" in text
    assert "did not converge: time ran out" in text


def test_without_a_selection_the_ranked_test_labels_the_factors(planted, sets_of, write):
    fit = replace(planted(1), support={})
    text = text_of(write(fit, gene_sets=sets_of(fit)))
    assert "No genes were selected." in text
    assert "↑ set of F1" in text
    assert "ranked GSEA" in text


def test_symbols_are_shown_and_both_names_can_be_searched(planted, write):
    fit = planted(1)
    fit = replace(fit, genes=fit.genes.assign(symbol=[None, *("S" + fit.genes.index[1:])]))
    page = write(fit, gene_symbols="symbol")
    assert "g0 Sg1 Sg2" in text_of(page)
    assert (index_of(page)["names"][:2], index_of(page)["ids"][:2]) == (["g0", "Sg1"], ["g0", "g1"])


def test_the_index_of_a_huge_fit_keeps_the_factors_genes_alone(planted, write, monkeypatch):
    monkeypatch.setattr(gene_index, "_MOST_NAMES", 100)
    fit = planted(2)
    index = index_of(
        write(replace(fit, loadings=fit.loadings[::-1], genes=fit.genes[::-1], support={}))
    )
    assert not index["complete"]
    assert len(index["names"]) == 40
    assert [index["names"][i] for i in index["factors"][1]["genes"][:2]] == ["g20", "g21"]


def test_a_failure_leaves_the_old_report(planted, tmp_path, monkeypatch):
    path = tmp_path / "r.html"
    path.write_text("old")

    def interrupt(found):
        raise KeyboardInterrupt

    monkeypatch.setattr(sections, "comparisons", interrupt)
    with pytest.raises(KeyboardInterrupt):
        fo.report(planted(1), path)
    assert [file.read_text() for file in tmp_path.iterdir()] == ["old"]


@pytest.mark.parametrize(
    ("name", "options", "message"),
    [
        ("counts.csv", {}, r"ends in \.html"),
        ("absent/r.html", {}, "folder does not exist"),
        ("r.html", {"covariates": "sex"}, "subject, hour, state"),
        ("r.html", {"gene_sets": {"a": [f"ENSG{i}" for i in range(30)]}}, "gene_symbols="),
        ("r.html", {"data": pd.DataFrame({"other": [1.0, 2.0]})}, "data that were fitted"),
    ],
)
def test_bad_options_are_refused(planted, tmp_path, name, options, message):
    with pytest.raises(fo.InputError, match=message):
        fo.report(planted(1), tmp_path / name, **options)
    assert not list(tmp_path.iterdir())
