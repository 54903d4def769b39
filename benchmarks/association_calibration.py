"""The tables of docs/association.md: ``python -m benchmarks.association_calibration``."""

import time
import warnings
from collections.abc import Iterable
from functools import partial

import numpy as np
import pandas as pd

import factorome as fo
from benchmarks import harness
from problems.association import cells, fit_of, visits

STUDIES = 200
SHUFFLES = 100
VISITS = {
    "12 subjects x 6 days": visits,
    "The same, autocorrelation 0.3": partial(visits, autocorrelation=0.3),
    "The same, own slopes, 15% absent": partial(visits, slopes=1, absent=0.15),
    "8 x 5, autocorrelation 0.6": partial(visits, subjects=8, times=5, autocorrelation=0.6),
    "17 x 15, autocorrelation 0.8": partial(visits, subjects=17, times=15, autocorrelation=0.8),
}
CELLS = {
    "6 mice x 150 cells": cells,
    "6 mice x 20 to 400 cells, nearly alike": partial(cells, each=(20, 400), spread=0.1),
    "4 mice x 150 cells": partial(cells, mice=4),
}
MODES = ["subject", "hour"]
FITTERS = {
    "PCA": partial(fo.pca, resamples=0),
    "HOSVD": partial(fo.hosvd, modes=MODES, resamples=0),
    "Sparse CP": partial(fo.sparse_cp, modes=MODES, sparsity=1, starts=1, resamples=0),
}


def false_shares(tables: Iterable[pd.DataFrame]) -> dict[str, str]:
    """For each term, the share of its P-values under 0.05."""
    table = pd.concat(tables)
    shares = (table["pvalue"] < 0.05).groupby(table["covariate"], sort=False).mean()
    return {f"`{term}`": f"{share:.1%}" for term, share in shares.items()}


def simulated(make, formula: str, *contrast: str) -> dict[str, str]:
    """Studies in which no term has an effect."""
    rng = np.random.default_rng(0)
    fits = [fit_of(*make(rng)) for _ in range(STUDIES)]
    tables = [fo.associate(fit, formula) for fit in fits]
    steps = [fo.contrasts(fit, contrast[0], by=contrast[1]) for fit in fits]
    return false_shares([*tables, pd.concat(steps).assign(covariate="contrasts")])


def shuffled_influenza(fitter) -> dict[str, str]:
    """Symptoms are dealt out among subjects. Hours are shuffled within subjects before a refit."""
    rng = np.random.default_rng(0)
    data = fo.datasets.influenza()
    data = data[:, rng.choice(data.n_vars, 500, replace=False)].copy()
    symptoms = data.obs.groupby("subject", observed=True)["symptoms"].first()
    fit, tables = fitter(data, rank=5, n_jobs=1), []
    for _ in range(SHUFFLES):
        dealt = dict(zip(symptoms.index, rng.permutation(symptoms), strict=True))
        fit.samples["symptoms"] = [dealt[subject] for subject in fit.samples["subject"]]
        tables.append(fo.associate(fit, "symptoms * hour").query("covariate != 'hour'"))
        hours = data.obs.groupby("subject", observed=True)["hour"]
        data.obs["hour"] = hours.transform(lambda own: rng.permutation(own.to_numpy()))
        tables.append(fo.associate(fitter(data, rank=5, n_jobs=1), "hour"))
    return false_shares(tables)


def seconds() -> float:
    """CPU time for 100 factors on 100 subjects x 10 days."""
    fit = fit_of(*visits(np.random.default_rng(0), 100, 10, rank=100))
    start = time.process_time()
    fo.associate(fit, "arm * day")
    return time.process_time() - start


if __name__ == "__main__":
    warnings.simplefilter("ignore", fo.FactoromeWarning)
    for studies, model in (
        (VISITS, ("arm * day + marker", "day", "arm")),
        (CELLS, ("disease * drug", "drug", "disease")),
    ):
        print(harness.table({"Study": k} | simulated(make, *model) for k, make in studies.items()))
    print(harness.table({"Fit": k} | shuffled_influenza(fitter) for k, fitter in FITTERS.items()))
    print(f"{seconds():.2f} s")
