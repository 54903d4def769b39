"""Simulated counts for several species, with planted gene programmes and the truth."""

from __future__ import annotations

from numbers import Integral, Real
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from factorome.model.errors import InputError
from factorome.model.limits import require_memory
from factorome.model.mentions import Setting

if TYPE_CHECKING:
    from anndata import AnnData

_MEDIAN_COUNT = 150.0
_ABUNDANCE_SD = 1.4  # between genes, natural log
_LIBRARY_SD = 0.3  # between samples, natural log
_COLONY_SD = 0.5  # of a programme's strength between colonies, natural log


def simulate(
    *,
    n_genes: int = 2000,
    n_species: int = 3,
    n_colonies: int = 10,
    n_times: int = 4,
    n_shared: int = 3,
    n_specific: int = 3,
    programme_size: float = 0.05,
    overlap: float = 0.2,
    effect: float = 2.0,
    time_courses: bool = True,
    species_offset: float = 1.0,
    dispersion: float = 0.1,
    absent: float = 0.05,
    rng: int | np.random.Generator = 0,
) -> AnnData:
    """Simulate RNA-seq counts of species x colonies x time, with known gene programmes.

    Counts are negative binomial. The log2 of a gene's mean in a sample is the sum of the gene's
    abundance, its offset in that species, the sample's library size, and, over the programmes,
    ``loading[gene] * weight[colony] * course[time]``.

    Parameters
    ----------
    n_genes, n_species, n_colonies, n_times
        Sizes. ``n_colonies`` is the number in each species.
    n_shared, n_specific
        Programmes active in every species, and in one alone (the species take turns).
        With both 0 the data hold no programme.
    programme_size
        The fraction of all genes in each programme. Seven in ten go up, the rest down.
    overlap
        The fraction of a programme's genes that it takes from the other programmes.
        With 0 the programmes are disjoint.
    effect
        The log2 fold change of a typical member, in a typical colony, at the programme's peak.
    time_courses
        Give each programme a smooth pulse in time. With False its activity is drawn anew for each
        sample, as in a cohort with no time structure, and the truth has no mode tables.
    species_offset
        The SD of each gene's log2 offset in each species.
    dispersion
        The typical negative-binomial dispersion of a well expressed gene. Rare genes get more.
    absent
        The fraction of samples left out. Every colony and time point keeps at least one.
    rng
        A seed or a generator.

    Returns
    -------
    AnnData
        Samples x genes, whole counts. ``obs`` holds ``species``, ``colony`` and ``time`` (1, 2,
        ...). The truth is in data frames, for programmes named ``P1``, ``P2``, ...:

        - ``varm["true_loadings"]``, genes x programmes: log2 effects, 0 for non-members;
        - ``obsm["true_scores"]``, samples x programmes: activity;
        - ``uns["true_programmes"]``, a row per programme: ``shared``, ``species`` (``"all"`` if
          shared) and ``n_genes``;
        - ``uns["true_colony"]`` and ``uns["true_time"]``, levels x programmes.

    Examples
    --------
    >>> import factorome as fo
    >>> data = fo.datasets.simulate(n_genes=300, n_shared=2, n_specific=0)
    >>> data.varm["true_loadings"].shape
    (300, 2)
    """
    from anndata import AnnData

    _check_counts(1, n_genes=n_genes, n_species=n_species, n_colonies=n_colonies, n_times=n_times)
    _check_counts(0, n_shared=n_shared, n_specific=n_specific)
    _check_range(1, programme_size=programme_size, overlap=overlap, absent=absent)
    _check_range(10, effect=effect, species_offset=species_offset, dispersion=dispersion)
    require_memory(
        32 * n_genes * n_species * n_colonies * n_times,
        "The simulation",
        "Ask for fewer genes or samples.",
    )
    random = np.random.default_rng(rng)
    samples = _design(n_species, n_colonies, n_times, absent, random)
    size = max(1, round(programme_size * n_genes))
    programmes = _programmes(samples["species"].cat.categories, n_shared, n_specific, size)
    loadings = effect * _loadings(n_genes, len(programmes), size, overlap, random)
    scores, modes = _activity(samples, programmes, time_courses, random)

    offsets = random.normal(0, species_offset, (n_species, n_genes))
    log2_change = offsets[samples["species"].cat.codes] + scores @ loadings.T
    genes = pd.DataFrame(index=_numbered("gene", n_genes))
    return AnnData(
        _counts(log2_change, dispersion, random),
        obs=samples,
        var=genes,
        obsm={"true_scores": pd.DataFrame(scores, samples.index, programmes.index)},
        varm={"true_loadings": pd.DataFrame(loadings, genes.index, programmes.index)},
        uns={"true_programmes": programmes, **modes},
    )


def _check_counts(least: int, **counts: int) -> None:
    for name, value in counts.items():
        if not isinstance(value, Integral) or value < least:
            raise InputError(f"{name} must be a whole number of at least {least}, not {value!r}.")


def _check_range(most: float, **numbers: float) -> None:
    for name, value in numbers.items():
        if not isinstance(value, Real) or not 0 <= float(value) <= most:
            raise InputError(f"{name} must be a number from 0 to {most}, not {value!r}.")


def _numbered(prefix: str, count: int) -> list[str]:
    return [f"{prefix}{number:0{len(str(count))}d}" for number in range(1, count + 1)]


def _design(
    n_species: int, n_colonies: int, n_times: int, absent: float, random: np.random.Generator
) -> pd.DataFrame:
    """The table of the samples that are present."""
    total = n_species * n_colonies
    colony, time = np.divmod(np.arange(total * n_times), n_times)
    cover = np.arange(max(total, n_times))
    kept = random.permutation(total)[cover % total] * n_times + cover % n_times
    spare = np.setdiff1d(np.arange(total * n_times), kept)
    n_absent = round(absent * total * n_times)
    if n_absent > len(spare):
        raise InputError(
            f"{Setting('absent', absent)} would leave a colony or a time point with no sample. At "
            f"most {len(spare)} of the {total * n_times} samples can be absent."
        )
    species = _numbered("sp", n_species)
    colonies = [f"{s}_{c}" for s in species for c in _numbered("col", n_colonies)]
    samples = pd.DataFrame(
        {
            "species": pd.Categorical.from_codes(colony // n_colonies, species),
            "colony": pd.Categorical.from_codes(colony, colonies),
            "time": time + 1,
        },
        index=[f"{colonies[c]}_t{t + 1}" for c, t in zip(colony, time, strict=True)],
    )
    return samples.drop(samples.index[random.choice(spare, n_absent, replace=False)])


def _programmes(species: pd.Index, n_shared: int, n_specific: int, size: int) -> pd.DataFrame:
    homes = ["all"] * n_shared + [species[k % len(species)] for k in range(n_specific)]
    return pd.DataFrame(
        {
            "shared": np.arange(len(homes)) < n_shared,
            "species": pd.Categorical(homes, ["all", *species]),
            "n_genes": np.full(len(homes), size),
        },
        index=pd.Index([f"P{k + 1}" for k in range(len(homes))], dtype=str),
    )


def _loadings(
    n_genes: int, rank: int, size: int, overlap: float, random: np.random.Generator
) -> np.ndarray:
    """Genes x programmes. Each programme has genes of its own, and borrows from the others'."""
    borrowed = min(round(overlap * size), size * max(rank - 1, 0) // max(rank, 1))
    own = size - borrowed
    if rank * own > n_genes:
        raise InputError(
            f"{rank} programmes with {own} genes of their own need {rank * own} genes, and there "
            f"are {n_genes}. Lower programme_size, or raise overlap."
        )
    homes = random.permutation(n_genes)[: rank * own].reshape(rank, own)
    loadings = np.zeros((n_genes, rank))
    for k in range(rank):
        guests = random.choice(np.delete(homes, k, axis=0).ravel(), borrowed, replace=False)
        signs = np.where(random.random(size) < 0.7, 1, -1)
        loadings[np.concatenate([homes[k], guests]), k] = signs * random.uniform(0.5, 1.5, size)
    return loadings


def _activity(
    samples: pd.DataFrame, programmes: pd.DataFrame, time_courses: bool, random: np.random.Generator
) -> tuple[np.ndarray, dict[str, pd.DataFrame]]:
    """Samples x programmes, and the mode tables whose product it is."""
    rank = len(programmes)
    colony = samples["colony"].cat.codes.to_numpy()
    species = samples.groupby("colony", observed=True)["species"].first()
    homes = programmes["species"].to_numpy(str)
    active = (homes == "all") | (homes == species.to_numpy(str)[:, None])
    if not time_courses:
        return active[colony] * random.normal(0, 0.5, (len(samples), rank)), {}

    weights = active * random.lognormal(0, _COLONY_SD, active.shape).clip(max=3)
    n_times = samples["time"].max()
    peaks = (random.permutation(rank) + random.random(rank)) / max(rank, 1)
    widths = random.uniform(0.15, 0.35, rank)
    courses = np.exp(-0.5 * ((np.linspace(0, 1, n_times)[:, None] - peaks) / widths) ** 2)
    courses /= courses.max(axis=0)
    times = [str(t + 1) for t in range(n_times)]
    modes = {
        "true_colony": pd.DataFrame(weights, list(species.index), programmes.index),
        "true_time": pd.DataFrame(courses, times, programmes.index),
    }
    return weights[colony] * courses[samples["time"].to_numpy() - 1], modes


def _counts(log2_change: np.ndarray, dispersion: float, random: np.random.Generator) -> np.ndarray:
    n_samples, n_genes = log2_change.shape
    abundance = _MEDIAN_COUNT * random.lognormal(0, _ABUNDANCE_SD, n_genes)
    library = random.lognormal(0, _LIBRARY_SD, (n_samples, 1))
    mean = library * abundance * 2.0 ** log2_change.clip(max=20)
    if dispersion > 0:
        spread = dispersion * (1 + 10 / abundance) * random.lognormal(0, 0.4, n_genes)
        mean *= random.gamma(1 / spread, spread, mean.shape)
    return random.poisson(mean).clip(max=np.iinfo(np.int32).max).astype(np.int32)
