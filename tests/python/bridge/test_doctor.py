"""The doctor passes a sound install, and fails a broken one."""

import dataclasses
import re
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import factorome as fo
from factorome.bridge import requirements
from factorome.doctor import diagnose


@pytest.mark.slow
def test_a_sound_install_passes():
    report = diagnose()
    assert report.ok, report
    assert sys.executable in str(report)
    assert re.search(r"numpy \d", str(report))


def test_a_broken_library_is_named_with_its_own_message(monkeypatch):
    monkeypatch.setitem(sys.modules, "jinja2", None)
    report = diagnose()
    assert not report.ok
    assert "jinja2 cannot be imported: ModuleNotFoundError" in str(report)


def test_wrong_numbers_fail_the_self_test(monkeypatch):
    def inexact(*arguments, pca=fo.pca, **options):
        fit = pca(*arguments, **options)
        return dataclasses.replace(fit, scores=fit.scores * 1.001)

    monkeypatch.setitem(vars(fo), "pca", inexact)
    report = diagnose()
    assert not report.ok
    assert "PCA self-test" in str(report)


def test_the_r_package_has_the_same_version():
    description = (Path(__file__).parents[3] / "DESCRIPTION").read_text()
    assert f"\nVersion: {fo.__version__}\n" in description


def _shadow(folder, monkeypatch, name, version):
    """Put another version of a library first on the path, as far as its metadata go."""
    (folder / f"{name}-{version}.dist-info").mkdir()
    (folder / f"{name}-{version}.dist-info" / "METADATA").write_text(
        f"Name: {name}\nVersion: {version}\n"
    )
    monkeypatch.syspath_prepend(folder)


def test_a_library_below_its_floor_fails(tmp_path, monkeypatch):
    _shadow(tmp_path, monkeypatch, "gseapy", "1.1.8")
    _shadow(tmp_path, monkeypatch, "dask", "2023.1.0")
    report = diagnose()
    assert not report.ok
    assert "FAILED: gseapy 1.1.8 is too old" in str(report)
    assert "Upgrade before use: dask 2023.1.0 is too old" in str(report)


def test_gsea_refuses_an_old_gseapy(tmp_path, monkeypatch):
    values = np.random.default_rng(0).normal(size=(8, 60))
    fit = fo.pca(pd.DataFrame(values).add_prefix("g"), rank=1, resamples=0, preprocess=None)
    _shadow(tmp_path, monkeypatch, "gseapy", "1.1.8")
    with pytest.raises(ImportError, match=r"gseapy 1\.1\.8 is too old"):
        fo.enrich(fit, {"set": list(fit.gene_names[:20])}, method="gsea", factors="F1")


@pytest.mark.parametrize(
    ("version", "too_old"),
    [("1.9.9", True), ("1.15", False), ("1.15.0rc1", False), ("1.14.99+x", True), ("2", False)],
)
def test_versions_are_compared_as_numbers(version, too_old):
    assert bool(requirements.outdated(["scipy>=1.15.0"], {"scipy": version})) == too_old
