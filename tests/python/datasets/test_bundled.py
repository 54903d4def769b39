from pathlib import Path

import numpy as np
import pytest

import factorome as fo


def test_influenza_matches_its_source():
    flu = fo.datasets.influenza()
    assert flu.shape == (252, 4147)
    assert flu.var_names.is_unique
    # The first values of qusage's eset.full, as R prints them.
    np.testing.assert_allclose(
        flu[["GSM757899", "GSM757900"], ["AKT3", "ACOT8", "GNPDA1"]].X,
        [[4.600442, 8.235681, 8.074555], [4.436855, 8.272591, 8.165120]],
        atol=5e-4,
    )
    assert (flu.X.min(), flu.X.max()) == (3.100, 14.943)
    assert flu.obs["hour"].unique()[[0, 1, -1]].tolist() == [0, 5, 108]
    subjects = flu.obs.drop_duplicates("subject")
    assert subjects["symptoms"].value_counts().to_dict() == {"symptomatic": 9, "asymptomatic": 8}


def test_blood_modules_match_their_source():
    sets = fo.datasets.gene_sets("blood")
    assert len(sets) == 346
    first = sets["targets of FOSL1/2 (M0)"]
    assert len(first) == 12
    assert {"CCL2", "COL1A2", "DCN", "IL6"} <= set(first)


def test_go_sets_have_readable_names_and_useful_sizes():
    sets = fo.datasets.gene_sets("go_bp")
    assert len(sets) == 6482
    assert sum(map(len, sets.values())) == 453_204
    assert all(10 <= len(set(genes)) == len(genes) <= 500 for genes in sets.values())
    assert {"OAS2", "STAT1", "IRF7"} <= set(sets["defense response to virus (GO:0051607)"])


def test_unknown_library_lists_the_choices():
    with pytest.raises(fo.InputError, match="'blood' or 'go_bp'"):
        fo.datasets.gene_sets("influenza")


def test_bundled_files_leave_room_in_the_r_tarball():
    files = (Path(fo.datasets.__file__).parent / "data").iterdir()
    assert 0 < sum(file.stat().st_size for file in files) < 2_600_000
