"""Draw the pictures in docs/images, from the bundled and the simulated data.

Run it from the repository's root. The picture of the report needs playwright, and Chromium on PATH.
"""

import shutil
import tempfile
from pathlib import Path

from PIL import Image

import factorome as fo

IMAGES = Path(__file__).resolve().parents[1] / "docs/images"
INTERFERON = "type I interferon response (M127)"


def shrink(path: Path, width: int) -> None:
    """Keep the repository small: a modest width, and a palette in place of full colour."""
    with Image.open(path) as image:
        picture = image.convert("RGB")
    picture.thumbnail((width, 10 * width), Image.Resampling.LANCZOS)
    picture.quantize(256, Image.Quantize.MAXCOVERAGE, dither=Image.Dither.NONE).save(
        path, optimize=True
    )


def draw(file: str, width: int, plot: str, fit: object, **options: object) -> None:
    shrink(fo.pl.save(plot, fit, IMAGES / f"{file}.png", **options), width)


def photograph_report(fit: fo.Factorization, sets: dict) -> None:
    from playwright.sync_api import sync_playwright

    with tempfile.TemporaryDirectory() as folder, sync_playwright() as playwright:
        report = fo.report(fit, Path(folder) / "report.html", gene_sets=sets, title="Influenza")
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
        page = browser.new_page(viewport={"width": 1400, "height": 800}, offline=True)
        page.goto(report.as_uri())
        page.screenshot(path=IMAGES / "report.png")
    shrink(IMAGES / "report.png", 1400)


def main() -> None:
    IMAGES.mkdir(exist_ok=True)
    data, sets = fo.datasets.influenza(), fo.datasets.gene_sets("blood")
    programmes = fo.programmes(data, ["subject", "hour"])
    terms = fo.enrich(programmes, sets)
    rising = terms[(terms["gene_set"] == INTERFERON) & (terms["direction"] == "up")]
    factor = rising["factor"][rising["pvalue"].idxmin()]
    draw("influenza", 1500, "factor", programmes, factor=factor, color="symptoms", top=17)
    draw("heatmap", 1100, "heatmap", programmes, data=data, factors=factor, by="symptoms", top=17)
    first = list(programmes.factors.index[:20])
    draw("courses", 1100, "courses", programmes, factors=first, color="symptoms")
    draw("enrichment", 1100, "enrichment", terms[terms["factor"].isin(first)])
    draw("tuning", 1400, "tuning", fo.sparse_cp(data, ["subject", "hour"]))
    within = fo.Preprocess(within="species")
    species = fo.sparse_cp(fo.datasets.simulate(), ["colony", "time"], preprocess=within)
    draw("shares", 800, "shares", species)
    photograph_report(programmes, sets)


if __name__ == "__main__":
    main()
