"""When R does not start, the error names the cause and the rpy2 that fits this R."""

import os
import sys

import pytest

from factorome import InputError
from factorome.bridge import embedded_r

pytestmark = pytest.mark.skipif(os.name == "nt", reason="the stand-in for R is a shell script")

NO_SYMBOL = "symbol '{0}' not found in library 'libR.so': libR.so: undefined symbol: {0}"


@pytest.fixture
def refusal(tmp_path, monkeypatch):
    """The message, given an R of some version and an rpy2 that fails with some text."""

    def start(version, failure):
        monkeypatch.setenv("R_HOME", str(tmp_path))
        if version:
            program = tmp_path / "bin" / "R"
            program.parent.mkdir()
            program.write_text(f"#!/bin/sh\necho 'R version {version} (2025-02-28)'\n")
            program.chmod(0o755)
        monkeypatch.setitem(sys.modules, "rpy2", None)
        if failure:
            (tmp_path / "rpy2.py").write_text(f"raise RuntimeError({failure!r})")
            monkeypatch.syspath_prepend(tmp_path)
            del sys.modules["rpy2"]
        with pytest.raises(InputError) as caught:
            embedded_r.rinterface.__wrapped__()
        return str(caught.value)

    return start


def test_an_rpy2_too_new_for_r(refusal):
    message = refusal("4.4.3", NO_SYMBOL.format("R_getVar"))
    assert "too new for your R 4.4, which has no function R_getVar" in message
    assert '"rpy2-rinterface<3.6.6"' in message


def test_an_rpy2_too_old_for_r(refusal):
    message = refusal("4.10.0", NO_SYMBOL.format("Rf_findVar"))
    assert "too old for your R 4.10" in message
    assert "--upgrade" in message
    assert "<3.6.6" not in message


def test_a_conda_r_beside_an_older_system_library(refusal):
    message = refusal(
        "4.4.3",
        "cannot load library '/conda/lib/R/lib/libR.so': /lib/libstdc++.so.6: version "
        "`CXXABI_1.3.15' not found (required by /conda/lib/R/lib/../../libicui18n.so.78)",
    )
    assert "set LD_PRELOAD=/conda/lib/libstdc++.so.6 before" in message
    assert "pip" not in message


def test_without_rpy2(refusal):
    assert 'needs rpy2. For your R 4.2: pip install --no-cache-dir "rpy2~=3.6"' in refusal(
        "4.2.2", None
    )


def test_without_r(refusal):
    message = refusal(None, "r_home is None")
    assert "needs R (from r-project.org), and none was found" in message
    assert "pip" not in message
