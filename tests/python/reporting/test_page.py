import html
import json
import re
from dataclasses import replace

import pandas as pd
import pytest

import factorome as fo
from factorome.reporting import gene_index, sections


def text_of(page):
    body = re.sub(r"<(style|script)\b.*?</\1>", "", page, flags=re.DOTALL)
    return " ".join(html.unescape(re.sub(r"<[^>]*>", " ", body)).split())


def index_of(page):
    return json.loads(re.search(r'id="gene-index">(.*?)</script>', page)[1])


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
        "state is associated with F1",
        "F1 ↑ set of F1 ↓ falling 20.0% 0.90 20 g0 g1 g2",
        "F2 ↑ set of F2 10.0% 0.20 20 g20",
        "unstable",
        "20 selected genes (15 up, 5 down)",
        "2 genes : constant flat1, flat2",
        f"factorome {fo.__version__} (Planted). The factors were planted. The rank was given.",
        "state (between levels of subject, n = 12)",
        "a library of 3 gene sets by the hypergeometric test",
        "rank = 2, seed = 7",
        "A source.",
    ]
    place = 0
    for phrase in expected:
        assert phrase in text[place:]
        place = text.index(phrase, place)
    assert page == write(fit, gene_sets=sets, title="My study")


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
