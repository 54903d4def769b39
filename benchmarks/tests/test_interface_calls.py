import factorome as fo
from benchmarks.interface_calls import CALLS
from factorome.public import PUBLIC_NAMES


def test_every_function_and_plot_is_timed():
    functions = {name for name in PUBLIC_NAMES if name.islower()} - {"show_progress"}
    plots = {f"pl.{name}" for name in fo.pl.PLOTS}
    assert functions | plots <= {call.name.split()[0] for call in CALLS}
