"""The call that users make, tuning and refits included, against the first release's."""

import subprocess
import sys
import tempfile
import warnings
from pathlib import Path

from benchmarks.harness import ROOT, Run, measure, real_data, table

RELEASE = "c54565ace25fd38d05bf389ad4e09101c5ca99b3"  # the commit of 0.99.0
MODES = {
    "influenza": ["subject", "hour"],
    "coral": ["colony", "timepoint"],
    "sorted_blood": ["donor", "cell_type"],
}
CALLS = [*((study, {}) for study in MODES), ("influenza", {"rank": 8, "sparsity": 2})]

METHOD = """\
All of `sparse_cp(data, modes)` on one thread, with its preprocessing, tuning, starts and refits.
The first release is taken from the git history, and leaves dashes where that is absent."""


def call(clock, path, modes, options, source=None):
    """``source`` is a folder that holds another version of the package."""
    if source:
        sys.path.insert(0, source)
    import anndata

    import factorome as fo

    assert not source or Path(fo.__file__).is_relative_to(source), "Another version was imported."
    warnings.simplefilter("ignore", fo.FactoromeWarning)
    data = anndata.read_h5ad(path)
    fo.sparse_cp(data[:, :1000].copy(), modes, rank=2, sparsity=1, n_jobs=1)
    with clock:
        fit = fo.sparse_cp(data, modes, n_jobs=1, **options)
    return {"rank": fit.rank}


def release_source(folder: Path) -> Path | None:
    """The first release's package, unpacked in this folder; None without git or its history."""
    archive = folder / "release.tar"
    try:
        subprocess.run(["git", "archive", "-o", archive, RELEASE, "python"], cwd=ROOT, check=True)
    except (OSError, subprocess.CalledProcessError):
        return None
    subprocess.run(["tar", "-xf", archive], cwd=folder, check=True)
    return folder / "python"


def write_studies(folder: Path) -> dict[str, Path]:
    """Each study that is at hand, in a file that every version reads alike."""
    import factorome as fo
    from problems.programmes import read_study

    studies = {"influenza": fo.datasets.influenza()}
    if shared := real_data():
        studies |= {name: read_study(shared / name) for name in MODES if name not in studies}
    for name, data in studies.items():
        data.write_h5ad(folder / f"{name}.h5ad")
    return {name: folder / f"{name}.h5ad" for name in studies}


def default_table() -> str:
    rows = []
    with tempfile.TemporaryDirectory() as folder:
        paths, source = write_studies(Path(folder)), release_source(Path(folder))
        for study, options in (pair for pair in CALLS if pair[0] in paths):
            arguments = {"path": paths[study], "modes": MODES[study], "options": options}
            now = measure(call, **arguments)
            then = measure(call, optional=True, source=source, **arguments) if source else Run()
            given = ", ".join(f"{name} {value}" for name, value in options.items())
            rows.append(
                {
                    "Data": study,
                    "Given": given or "Nothing",
                    "Rank": now.result["rank"],
                    "Seconds": now.seconds,
                    "Added MB": now.added_mb,
                    "First release's rank": then.result.get("rank", "-"),
                    "Its seconds": then.seconds,
                    "Times ours": then.seconds / now.seconds,
                }
            )
    return table(rows)
