"""The tensors of the CP suite, and the one loss by which every solver's answer is judged."""

import numpy as np

from benchmarks import harness


def objective(tensor: np.ndarray, factors: list[np.ndarray], lambdas: list[float]) -> float:
    """Squared error plus L1 penalties, with each component's scale shared out at its best.

    Unpenalised modes get unit length. The penalised ones then split the scale so that their
    penalties are equal, which is the minimum. So no solver gains or loses by its way of scaling.
    """
    factors = [np.asarray(factor, float) for factor in factors]
    error = ((tensor - np.einsum("ir,jr,kr->ijk", *factors, optimize=True)) ** 2).sum()
    penalised = np.count_nonzero(lambdas)
    if not penalised:
        return float(error)
    sizes = [
        weight * np.abs(factor).sum(axis=0) if weight else np.linalg.norm(factor, axis=0)
        for factor, weight in zip(factors, lambdas, strict=True)
    ]
    return float(error + penalised * (np.prod(sizes, axis=0) ** (1 / penalised)).sum())


def influenza() -> np.ndarray:
    """4,147 x 17 x 15."""
    import factorome as fo

    data = fo.datasets.influenza()
    return _fold(data.X, data.obs["subject"], data.obs["hour"])


def coral() -> np.ndarray | None:
    """Genes x 10 x 4, after the default preprocessing."""
    import factorome as fo
    from factorome.model.expression import as_expression
    from factorome.preprocess.prepare import prepare

    if not (folder := harness.real_data()):
        return None
    data = fo.read(folder / "coral/counts.csv.gz", samples=folder / "coral/samples.csv")
    prepared = prepare(as_expression(data), "auto", scale="genes")
    samples = prepared.samples
    return _fold(prepared.matrix.to_dense(np.float64), samples["colony"], samples["timepoint"])


def simulated(shape: tuple[int, int, int] = (10_000, 30, 4), rank: int = 35) -> np.ndarray:
    """Components of 5% of the genes each, and as much noise (of SD 1) as signal."""
    random = np.random.default_rng(0)
    genes = random.normal(size=(shape[0], rank)) * (random.random((shape[0], rank)) < 0.05)
    signal = np.einsum("ir,jr,kr->ijk", genes, *(random.random((n, rank)) ** 2 for n in shape[1:]))
    return signal / signal.std() + random.normal(size=shape)


def _fold(values: np.ndarray, first, second) -> np.ndarray:
    """Standardise the genes of a samples x genes matrix, and fill absent cells with zeros.

    The zeros are off by 1e-9, so that factorome does not drop them as empty samples.
    """
    rows, columns = (np.unique(np.asarray(m), return_inverse=True)[1] for m in (first, second))
    shape = (values.shape[1], rows.max() + 1, columns.max() + 1)
    tensor = np.random.default_rng(0).normal(0, 1e-9, shape)
    tensor[:, rows, columns] = ((values - values.mean(axis=0)) / values.std(axis=0, ddof=1)).T
    return tensor
