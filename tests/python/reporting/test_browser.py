"""The report in Chromium and Firefox. Every test also fails on a console error or a request."""

import io
import re
from dataclasses import replace
from xml.etree import ElementTree

import numpy as np
import pandas as pd
import pytest
from PIL import Image

import factorome as fo
from tests.python.reporting import browsers

pytestmark = pytest.mark.slow

NAMES = ["<script>", "</script><script>alert(1)</script>", '"><img src=x onerror=alert(2)>', "基因"]
OTHERS = ["=1+1", "IGF2R", "5'NT", "two words"]
MARKUP = "<b>&amp;\x01$x$"
LONG_SET = "GOBP_REGULATION_OF_IGF2R_SIGNALLING_AND_PHOSPHATIDYLINOSITOL_METABOLISM"
DESKTOP, PHONE = 1300, 390
A4 = 703  # pixels, within the margins


@pytest.fixture(
    scope="module", params=[browsers.chromium, browsers.firefox], ids=lambda f: f.__name__
)
def browser(request, tmp_path_factory):
    with request.param(tmp_path_factory.mktemp("browser")) as started:
        yield started


@pytest.fixture(scope="module")
def report(planted, sets_of, tmp_path_factory):
    """F1 and F3 are findings, F2 is unstable, and F4 is the sample x7."""
    fit = planted(4, names=NAMES + OTHERS, group=MARKUP)
    noise = np.random.default_rng(1).normal(size=(3, len(fit.samples)))
    scores = fit.scores.assign(F4=0.01 * noise[0] + (fit.scores.index == "x7"))
    fit = replace(
        fit,
        scores=scores,
        samples=fit.samples.assign(
            size=scores["F3"] + 0.01 * noise[1], weight=scores["F2"] + 0.15 * noise[2]
        ),
        factors=fit.factors.assign(
            variance=[0.09, 0.3, 0.12, 0.01], stability=[0.9, np.nan, 1, 0.7]
        ),
        info={**fit.info, "description": NAMES[1], "citations": [NAMES[2]]},
    )
    sets = sets_of(fit, NAMES[1]) | {LONG_SET: [f"g{i}" for i in range(55, 60)]}
    sets |= {f"cell cycle {k}": [f"g{i}" for i in range(20, 28 + k)] for k in range(7)}
    path = tmp_path_factory.mktemp("report") / "report.html"
    data = fit.scores @ fit.loadings.T - 1
    return fo.report(fit, path, gene_sets=sets, data=data, title=NAMES[1])


@pytest.fixture
def visit(browser):
    opened = []

    def visit(path, width=DESKTOP):
        opened.append(path.as_uri())
        browser.open(path, width)
        return browser

    browser.events.clear()
    yield visit
    browser.js("0")  # which collects the last events
    assert not [
        e for e in browser.events if e not in opened and not e.startswith(("data:", "blob:"))
    ]


def rows(page):
    return " ".join(page.texts("#overview tbody th"))


def sort_by(page, heading):
    """Click a heading, and return the column's selector."""
    place = f":nth-child({page.texts('#overview thead th').index(heading) + 1})"
    page.click(f"#overview thead th{place} button")
    return f"#overview tbody tr > {place}"


def test_findings_lead_and_a_link_unfolds_an_artefact(visit, report):
    page = visit(report)
    assert page.texts("#found .name") == ["F1", "F3"]
    assert "Samples to check: x7." in page.text("#artefacts")
    assert not page.texts("#F4 figure")
    page.click("#artefacts .name")
    page.js("new Promise(requestAnimationFrame)")
    assert "F4: score of each sample" in page.texts("#F4 figure text")


def test_columns_sort_both_ways_with_blanks_last(visit, report):
    page = visit(report)
    assert rows(page) == "F1 F3 F2 F4"
    for heading, order in [
        ("Stability", "F3 F1 F4 F2"),
        ("Stability", "F4 F1 F3 F2"),
        ("Factor", "F1 F2 F3 F4"),
        ("Flags", "F4 F2 F1 F3"),
        ("Flags", "F2 F4 F1 F3"),
    ]:
        sort_by(page, heading)
        assert rows(page) == order
    for heading in ("Variance", "Follows", "Design"):
        cells = [re.findall(r"([\d.]+)%", cell) for cell in page.texts(sort_by(page, heading))]
        numbers = [list(map(float, cell)) for cell in cells if cell]
        assert len(numbers) >= 2
        assert [cell[0] for cell in numbers] == sorted(map(max, numbers), reverse=True)


def test_search_finds_genes_and_says_why_it_does_not(visit, report):
    page = visit(report)
    for query, shown, answer in [
        ("G21", "F2", "F2 selected, loading +19 (unstable)"),
        ("g21, g59", "F3 F2", "F3 selected, loading -1"),
        ("g199", "F1 F3 F2 F4", "in the fit, but in no factor"),
        ("flat1", "F1 F3 F2 F4", "left out: constant"),
        ("constructor", "F1 F3 F2 F4", "“constructor” is not a gene in these data"),
        ("Cell cyc", "F2", "In a label or gene set:F2 cell cycle"),
        ("phosphatidylinositol metabolism", "F3", LONG_SET),
    ]:
        page.fill("#search", query)
        assert rows(page) == shown
        assert answer in page.text("#hits")
        count = len(shown.split())
        assert (f"shows {count} of 4 factors" in page.text("#filter")) == (count < 4)
    page.fill("#search", "g41")
    assert set(page.texts(".found")) == {"g41"}
    page.click("#filter button")
    assert (rows(page), page.text("#hits"), page.text("#filter")) == ("F1 F3 F2 F4", "", "")


def test_search_never_answers_with_another_gene(visit, report):
    page = visit(report)
    for query in ("IGF2", "igf2", "IGF"):
        page.fill("#search", query)
        assert f"“{query}” is not a gene in these data" in page.text("#hits")
        assert not page.texts("#hits .gene, .found")
    page.fill("#search", "IGF2")
    assert not page.texts("#hits a, #filter")
    page.click("#hits button")
    assert page.texts("#hits .gene > b") == ["IGF2R"]


def test_search_takes_quoted_lists_and_counts_them(visit, report):
    page = visit(report)
    for query in (
        '"g21", "5\'NT", "two words", "MYB", "G21"',
        'c("g21", "5\'NT", "two words", "MYB")',
        "['g21', \"5'NT\", 'two words', 'MYB']",
        "g21 5'NT; “two words” MYB",
    ):
        page.fill("#search", query)
        assert page.texts("#hits .gene > b") == ["g21", "5'NT", "two words"]
        assert page.text("#tally") == "3 of 4 names found; 1 missing: MYB."


def unfold(page, summary):
    """Click, and wait for the toggle event, which a busy browser sends late."""
    page.js(
        "void (window.toggled = new Promise(done => document.addEventListener("
        "'toggle', () => setTimeout(done), {capture: true, once: true})))"
    )
    page.click(summary)
    page.js("window.toggled")


def test_names_stay_text(visit, report):
    page = visit(report)
    assert page.texts("#overview .genes span")[:4] == NAMES
    assert page.js("document.title") == page.text("h1") == NAMES[1]
    for name in NAMES:
        page.fill("#search", name)
        assert page.texts("#hits .gene > b") == [name]
    unfold(page, "#F1 details[data-factor] summary")
    assert page.text("#F1 details .members").startswith(", ".join(NAMES))
    assert page.js("[document.scripts.length, document.images.length]") == [3, 0]


def test_a_figure_is_saved_with_its_key_and_its_factor(visit, report):
    page = visit(report)
    figure = "#F1 figure[data-file*='each subject']"
    name, content = page.download(f"{figure} [data-save=svg]")
    drawing = ElementTree.fromstring(content)
    texts = [node.text for node in drawing.iterfind(".//{*}text")]
    assert name == "F1_weight_of_each_subject.svg"
    assert {"F1: weight of each subject", "state", "well", "<b>&amp; $x$", "s11"} <= set(texts)
    genes = ElementTree.fromstring(page.download("#F1 figure [data-save=svg]")[1])
    assert NAMES[0] in genes.itertext()
    assert genes.find(".//{*}script") is None

    picture = Image.open(io.BytesIO(page.download(f"{figure} [data-save=png]")[1])).convert("RGB")
    scale = picture.width / int(drawing.get("width"))
    assert scale > 3
    swatches = drawing.findall("{*}rect[@x]")
    assert len(swatches) == 2
    for swatch in swatches:
        middle = [round(scale * (float(swatch.get(axis)) + 5)) for axis in "xy"]
        assert f"#{bytes(picture.getpixel(middle)).hex().upper()}" == swatch.get("fill")
    heatmap = page.download("#F1 figure[data-file*='expression'] [data-save=png]")[1]
    red, _, blue = np.asarray(Image.open(io.BytesIO(heatmap)).convert("RGB"), int).T
    assert (np.abs(red - blue) > 20).mean() > 0.15


def test_tables_are_saved_with_all_their_rows_and_no_formula(visit, report):
    page = visit(report)

    def saved(file):
        name, content = page.download(f"[data-save=csv][data-file='{file}']")
        assert name == file.replace(" ", "_") + ".csv"
        return pd.read_csv(io.BytesIO(content))

    page.fill("#search", "g41")
    factors = saved("factors")
    assert factors["group"].tolist() == ["finding", "finding", "uncertain", "artefact"]
    assert factors["samples_to_check"].iloc[-1] == "x7"
    page.click("#F1 details[data-factor] summary")
    genes = saved("F1 selected genes")["gene"].tolist()
    assert (len(genes), genes[:6]) == (20, [*NAMES, "'=1+1", "IGF2R"])
    page.click("#F2 summary")
    assert (len(page.texts("#F2 .terms .set")), len(saved("F2 gene sets"))) == (6, 8)
    assert "size" in saved("F3 associations")["covariate"].tolist()
    assert saved("left out")["name"].tolist() == ["flat1", "flat2"]


def test_a_term_is_explained_where_it_stands(visit, report):
    page = visit(report, PHONE)
    assert not page.texts("#meaning")
    page.click("#F1 dfn[data-term='Selected genes']")
    assert "same sign in at least 80% of the refits" in page.text("#meaning")
    assert page.js("document.getElementById('meaning').getBoundingClientRect().right") <= PHONE
    assert page.js("[...document.querySelectorAll('dfn')].every(d => meanings[d.dataset.term])")
    assert "The grey chips are" in page.text(".legend")


def test_gene_lists_and_methods_can_be_copied(visit, report):
    page = visit(report)
    pasted = """new Promise(function poll(done) {
        const copied = document.querySelector('%s').textContent.includes('Copied');
        copied ? done(navigator.clipboard.readText()) : setTimeout(poll, 10, done);
    })"""
    unfold(page, "#F3 details[data-factor] summary")
    page.click("#F3 details div:last-child button")
    assert page.js(pasted % "#F3").split() == [f"g{i}" for i in range(55, 60)]
    page.click("#copy-methods")
    assert "were analysed with factorome" in page.js(pasted % "#methods")


def test_no_text_is_cut_off_a_figure(visit, report):
    outside = """[...document.querySelectorAll('figure text')].filter(text => {
        const [inner, outer] = [text, text.ownerSVGElement].map(n => n.getBoundingClientRect());
        return inner.left < outer.left - 1 || inner.right > outer.right + 1
            || inner.top < outer.top - 1 || inner.bottom > outer.bottom + 1;
    }).map(text => text.textContent)"""
    assert visit(report).js(outside) == []


def test_the_page_can_be_read_on_a_phone(visit, report):
    page = visit(report, PHONE)
    assert page.js("document.documentElement.scrollWidth <= innerWidth")
    broken_words = """[...document.querySelectorAll('.set, .genes span, .plain td, .chip')]
        .flatMap(node => [...node.childNodes]).filter(node => node.data)
        .flatMap(node => [...node.data.matchAll(/[A-Za-z0-9]+/g)].filter(word => {
            const range = new Range();
            range.setStart(node, word.index);
            range.setEnd(node, word.index + word[0].length);
            const pieces = [...range.getClientRects()].filter(piece => piece.width);
            return new Set(pieces.map(piece => piece.top)).size > 1;
        })).map(String)"""
    assert page.js(broken_words) == []
    unshrunk = """[...document.querySelectorAll('#F1 svg, #comparisons svg')]
        .every(svg => svg.getBoundingClientRect().width >= svg.viewBox.baseVal.width)"""
    assert page.js(unshrunk)
    on_top = """(() => {
        const name = document.querySelector('%s'), box = name.getBoundingClientRect();
        return document.elementFromPoint(box.x + 5, box.y + 5) === name;
    })()"""
    page.js("overview.scrollIntoView(), overview.parentNode.scrollLeft = 500")
    assert page.js("overview.parentNode.scrollLeft") > 300
    assert page.js(on_top % "#overview tbody .name")
    page.js("document.querySelector('#F1 .evidence figure').scrollIntoView()")
    assert page.js(on_top % "#F1 .name")


def test_every_column_is_on_the_printed_page(visit, report):
    page = visit(report, A4)
    page.js("""[...document.styleSheets[0].cssRules]
        .filter(rule => rule.media?.mediaText === 'print')
        .map(rule => rule.media.mediaText = 'all')""")
    assert not page.texts("nav")
    assert {"Flags", "Follows", "Design"} <= set(page.texts("#overview thead th"))
    assert page.js("overview.offsetWidth <= overview.parentNode.clientWidth + 1")
    assert page.js("document.documentElement.scrollWidth <= innerWidth")


def test_a_report_of_no_factors_opens(visit, planted, tmp_path):
    assert "Nothing recurs." in visit(fo.report(planted(0), tmp_path / "r.html")).text("#found")
