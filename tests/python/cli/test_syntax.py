import pytest
from typer import BadParameter

from factorome.cli import syntax
from factorome.cli.inputs import named_paths
from factorome.cli.messages import in_shell
from factorome.model.mentions import Function, Option, Setting, spelled


def test_lists_ranges_and_mappings():
    assert syntax.numbers("0.5, 2:4,10:20:5") == [0.5, 2, 3, 4, 10, 15, 20]
    assert syntax.number_or_pairs("genes=2,cell type=0.1") == {"genes": 2, "cell type": 0.1}
    assert syntax.names_or_none("none") == []


@pytest.mark.parametrize("text", ["x", "5:2", "1:5:0", "1:2:3:4", "0.5:2", "1:999999999"])
def test_what_is_no_number_or_range_is_refused(text):
    with pytest.raises(BadParameter, match=text):
        syntax.numbers(text)


@pytest.mark.parametrize("text", ["a=1,2", "a=1,a=2", "=1"])
def test_an_ambiguous_mapping_is_refused(text):
    with pytest.raises(BadParameter, match="NAME=VALUE"):
        syntax.number_or_pairs(text)


def test_an_option_holds_for_all_inputs_but_those_that_have_their_own():
    given = {"normalize": ["log", "met=none"], "top_genes": ["rna=500"], "sheet": ["n=3"]}
    assert [syntax.for_input(given, name, ["rna", "met"]) for name in ("rna", "met")] == [
        {"normalize": "log", "top_genes": 500, "sheet": "n=3"},
        {"normalize": None, "sheet": "n=3"},
    ]
    with pytest.raises(BadParameter, match="rna, met"):
        syntax.for_input({"layer": ["a", "rnaa=b"]}, "rna", ["rna", "met"])


def test_an_equals_sign_in_a_real_path_names_nothing(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "t=0.csv").touch()
    paths = named_paths(["t=0.csv", "human=a/h.csv", "b/mouse.counts.csv.gz"])
    assert {name: path.name for name, path in paths.items()} == {
        "t=0": "t=0.csv",
        "human": "h.csv",
        "mouse": "mouse.counts.csv.gz",
    }


@pytest.mark.parametrize(
    ("message", "expected"),
    [
        (f"Give {Option('rng')} or {Setting('rng', 3)}.", "Give --seed or --seed 3."),
        (f"{Setting('backed', True)}, {Setting('decimal', ';')}", "--backed, --decimal ';'"),
        (f"{Setting('decimal')}, {Setting('decimal', None)}", "--decimal, --decimal none"),
        (f"{Setting('rank', 1)}, {Setting('rank', {'a': 2, 'b': 3})}", "--rank 1, --rank a=2,b=3"),
        (f"{Function('pca')} or {Function('enrich')}", "--method pca or `factorome enrich`"),
        ("The columns: `rng`, rng=1, `pca`", "The columns: `rng`, rng=1, `pca`"),
    ],
)
def test_messages_name_flags_and_leave_the_users_text_alone(message, expected):
    flags = {"rng": "--seed", "backed": "--backed", "decimal": "--decimal", "rank": "--rank"}
    assert spelled(message, lambda mention: in_shell(mention, flags)) == expected
