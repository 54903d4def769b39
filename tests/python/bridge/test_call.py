"""The parts of a call from R that R's own tests cannot reach."""

import pickle
import threading

import pytest

from factorome.bridge.call import _Console
from factorome.bridge.wording import in_r
from factorome.model.errors import InputError
from factorome.model.mentions import Function, Option, Setting, spelled


def test_only_the_thread_of_r_writes_to_its_console():
    written = []
    console = _Console(lambda text: written.append((text, threading.get_ident())), True)
    worker = threading.Thread(target=console.write, args=["first"])
    worker.start()
    worker.join()
    assert not written
    console.write("second")
    assert written == [(text, threading.get_ident()) for text in ("first", "second")]


@pytest.mark.parametrize(
    ("text", "python", "r"),
    [
        (f"{Setting('rng', None)}", "`rng=None`", "`seed=NULL`"),
        (
            f"{Function('read')} opens files.",
            "`read` opens files.",
            "`readExpression` opens files.",
        ),
        (
            f"{Option('mask_var')}, {Setting('layer')}",
            "`mask_var`, `layer=`",
            "`subset.row`, `assay.type=`",
        ),
        (f"{Setting('rank', {'a': 2})}", "`rank={'a': 2}`", '`rank=list("a" = 2)`'),
        ("Columns: `project`, layer=None.",) * 3,
    ],
)
def test_each_language_spells_the_mentions_and_leaves_names_alone(text, python, r):
    error = InputError(text)
    assert (str(error), spelled(error.text, in_r)) == (python, r)


def test_an_error_carries_its_options_as_data():
    error = pickle.loads(pickle.dumps(InputError(f"Give {Setting('rank', 3)}, not `rng`.")))
    assert error.mentions == [Setting("rank", 3)]
