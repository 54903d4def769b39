"""The truncated SVD against LAPACK, on every route."""

import numpy as np
import pytest
from scipy import sparse

from factorome.numerics.matrix import blocks
from factorome.numerics.matrix import products as svd_products
from factorome.numerics.matrix.blocks import Block, BlockMatrix
from factorome.numerics.matrix.squares import total_squares
from factorome.numerics.svd import decompose as svd
from factorome.numerics.svd import eigen as svd_eigen
from factorome.numerics.svd import gram as svd_gram
from factorome.numerics.svd.decompose import decompose, truncated_svd
from factorome.numerics.svd.responses import Singular, gene_moments, unit_centred


def structured(rows, columns, seed=0):
    rng = np.random.default_rng(seed)
    rates = rng.gamma(0.5, size=(rows, 4)) @ rng.gamma(0.3, size=(4, columns))
    return rng.poisson(rates / 2).astype(float)


def centred_stream(values, *, in_memory=True):
    """The values less their column means, and each row's own offset, in blocks of 37 rows."""
    rows, columns = values.shape
    left = np.column_stack([np.ones(rows), np.linspace(-1, 1, rows)])
    right = np.vstack([values.mean(axis=0), np.ones(columns)])
    slices = [slice(start, min(start + 37, rows)) for start in range(0, rows, 37)]
    matrix = BlockMatrix(
        values.shape,
        slices,
        lambda i: Block(values[slices[i]], left[slices[i]], right),
        sparse.issparse(values),
        in_memory,
    )
    return matrix, blocks.dense(values) - left @ right


def assert_is_svd(found, whole, atol):
    u, s, vt = found
    true_u, true_s, true_vt = np.linalg.svd(whole, full_matrices=False)
    signs = np.sign((true_vt[: len(s)] ** 3).sum(axis=1))
    np.testing.assert_allclose(s, true_s[: len(s)], rtol=1e-9)
    np.testing.assert_allclose(vt, true_vt[: len(s)] * signs[:, None], atol=atol)
    np.testing.assert_allclose(u, true_u[:, : len(s)] * signs, atol=atol)


@pytest.fixture
def krylov(monkeypatch):
    monkeypatch.setattr(svd, "_gram_is_cheaper", lambda matrix, rank: False)


@pytest.mark.parametrize("shape", [(300, 80), (80, 300)])
@pytest.mark.parametrize("store", [np.array, sparse.csr_array, sparse.csc_matrix])
def test_plain_matrices(shape, store):
    values = structured(*shape)
    assert_is_svd(truncated_svd(store(values), 7), values, 1e-9)


@pytest.mark.parametrize("shape", [(300, 80), (80, 300)])
@pytest.mark.parametrize("store", [np.array, sparse.csr_array])
@pytest.mark.parametrize("in_memory", [True, False])
def test_implicit_centring_in_tiles_and_panels(shape, store, in_memory, monkeypatch):
    monkeypatch.setattr(svd_gram, "HELD_VALUES", 2000)
    monkeypatch.setattr(svd_gram, "_TILE_VALUES_A_ROW", 1)
    monkeypatch.setattr(svd_gram, "_DENSE_TILE_FLOPS", 1)
    monkeypatch.setattr(svd_products, "_CACHED_NUMBERS", 1)
    matrix, whole = centred_stream(store(structured(*shape)), in_memory=in_memory)
    assert_is_svd(truncated_svd(matrix, 7), whole, 1e-9)
    assert total_squares(matrix, n_jobs=1) == pytest.approx((whole**2).sum())


@pytest.mark.usefixtures("krylov")
@pytest.mark.parametrize("shape", [(400, 250), (250, 400), (12, 9)])
@pytest.mark.parametrize("in_memory", [True, False])
def test_krylov_reaches_vectors_deep_in_the_noise(shape, in_memory):
    matrix, whole = centred_stream(sparse.csr_array(structured(*shape)), in_memory=in_memory)
    assert_is_svd(truncated_svd(matrix, 8, n_jobs=1), whole, 1e-5)


def test_krylov_survives_restarts():
    spectrum = np.linspace(2, 1, 600)
    pairs = svd_eigen.krylov_eigenpairs(
        lambda vectors: spectrum[:, None] * vectors, 600, 3, np.random.default_rng(0), spare=2
    )
    assert pairs.converged
    np.testing.assert_allclose(pairs.values, spectrum[:3], rtol=1e-9)


@pytest.mark.usefixtures("krylov")
def test_too_few_steps_are_reported(monkeypatch):
    monkeypatch.setattr(svd_eigen, "MOST_STEPS", 2)
    matrix = BlockMatrix.of(structured(200, 150))
    assert not decompose(matrix, 8, np.random.default_rng(0), n_jobs=1).converged


@pytest.mark.parametrize("shape", [(300, 80), (80, 300)])
@pytest.mark.parametrize("store", [np.array, sparse.csr_array])
def test_threads_change_no_bit(shape, store, monkeypatch):
    monkeypatch.setattr(svd_gram, "_TILE_VALUES_A_ROW", 1)
    monkeypatch.setattr(svd_gram, "_DENSE_TILE_FLOPS", 1)
    matrix, _ = centred_stream(store(structured(*shape)))
    one, three = (truncated_svd(matrix, 5, n_jobs=jobs) for jobs in (1, 3))
    for a, b in zip(one, three, strict=True):
        np.testing.assert_array_equal(a, b)


@pytest.mark.parametrize("cost_of_a_step", [0, np.inf], ids=["filled tiles", "pairs"])
@pytest.mark.parametrize("rows", [1, 5, 16, 53])
@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_both_sparse_loops_give_the_gram_matrix(cost_of_a_step, rows, dtype, monkeypatch):
    monkeypatch.setattr(svd_gram, "_PAIRS_IN_A_STEP", cost_of_a_step)
    monkeypatch.setattr(svd_gram, "_PANEL_ROWS", 70)
    monkeypatch.setattr(svd_gram, "_VALUES_FOR_THREADS", 0)
    values = structured(rows, 301)
    matrix = BlockMatrix.of(sparse.csr_array(values.astype(dtype)))
    for n_jobs in (1, 3):
        np.testing.assert_array_equal(svd_gram.row_gram(matrix, n_jobs=n_jobs), values @ values.T)
    np.testing.assert_array_equal(svd_gram.column_gram(matrix, n_jobs=1), values.T @ values)


@pytest.mark.parametrize("width", [1, 15, 16, 17, 40])
def test_sparse_products_of_any_width(width):
    matrix, whole = centred_stream(sparse.csr_array(structured(90, 70)))
    other = np.random.default_rng(0).normal(size=(70, width))
    found = svd_products.times(matrix, other, n_jobs=1)
    np.testing.assert_allclose(found, whole @ other, atol=1e-10)


@pytest.mark.parametrize("shape", [(300, 80), (80, 300), (7, 40)])
def test_singular_vectors_give_the_moments_of_a_pass(shape):
    matrix, whole = centred_stream(sparse.csr_array(structured(*shape)))
    u, s, vt = truncated_svd(matrix, 7)
    vectors = unit_centred(u)
    found = gene_moments(matrix, vectors, singular=Singular(vt.T, u * s), n_jobs=1)
    np.testing.assert_allclose(found.products, whole.T @ vectors, atol=1e-7)
    np.testing.assert_allclose(found.squares, len(whole) * whole.var(axis=0), atol=1e-7)


def test_vectors_past_the_rank_are_zero():
    rng = np.random.default_rng(0)
    values = rng.normal(size=(20, 3)) @ rng.normal(size=(3, 50))
    u, s, vt = truncated_svd(values, 20)
    assert np.count_nonzero(s) == 3
    assert not u[:, 3:].any()
    assert not vt[3:].any()
    np.testing.assert_allclose(u * s @ vt, values, atol=1e-10)


def test_a_symmetric_vector_has_a_fixed_sign():
    column = np.array([[0.01], [-1.0], [1.0], [-0.01]]) / np.sqrt(2)
    assert svd.skew_signs(column) == -1
    assert svd.skew_signs(-column) == 1


def test_an_impossible_rank_is_refused():
    with pytest.raises(ValueError, match="no SVD of rank 5"):
        truncated_svd(np.eye(4), 5)


@pytest.mark.parametrize("columns", [[0, 7], range(1, 40), range(39), range(0, 40, 2)])
def test_columns_of_a_sparse_block(columns):
    values, columns = structured(30, 40), np.array(columns)
    values[[0, 11, 29]] = 0
    taken = blocks.take_columns(sparse.csr_array(values), columns)
    np.testing.assert_array_equal(taken.toarray(), values[:, columns])
    assert taken.has_canonical_format
