import re
from dataclasses import replace

import pandas as pd
import pytest

import factorome as fo
from factorome.cli.demo import findings
from factorome.reporting.courses import courses


@pytest.mark.slow
@pytest.mark.parametrize("options", ["", "--method sparse-cp"])
def test_the_demo_says_what_it_found(shell, tmp_path, options):
    said = " ".join(shell(f"demo {options}").out.split())
    fit = fo.load("demo/fit.h5ad")
    factor = re.search(r"(F\d+) is stronger in the symptomatic volunteers", said)[1]
    assert re.search(rf"peaks at hour {courses(fit)[factor].turning_point()[1]}\b", said)
    assert options or "falls to its lowest at hour" in said  # the T cells leave the blood
    assert re.search(r'blood module "[^"]*(interferon|antiviral|viral)', said, re.IGNORECASE)
    assert "demo/report.html" in said
    assert ("tuning" in fit.tables) == bool(options)
    assert options or len(set(re.findall(r"[a-z], (F\d+) \(", said))) == 8  # one for each kind
    page = (tmp_path / "demo/report.html").read_text()
    row = re.search(rf'<tr data-factor="{factor}".*?</tr>', page, re.DOTALL)[0]
    assert re.search("interferon|viral", row)
    assert "symptoms" in row

    # With the labels dealt out anew, the same code claims nothing.
    tables = {name: pd.read_csv(f"demo/{name}.csv") for name in ("selected_genes", "enrichment")}
    subjects = fit.samples.sort_values("symptoms")["subject"].unique()
    dealt = fit.samples["subject"].isin(subjects[::2]).map({True: "ill", False: "well"})
    shuffled = replace(fit, samples=fit.samples.assign(symptoms=dealt))
    tables["associations"] = fo.associate(shuffled)
    assert "none of them follows the symptoms" in " ".join(findings(shuffled, tables))
