"""Read GEO's series matrices and SOFT files: data sets (GDS), families and single samples."""

import re
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import TYPE_CHECKING

import pandas as pd

from factorome.io.formats.folder import SampleFiles, stacked
from factorome.io.losses import record_reading
from factorome.io.options import ReadOptions
from factorome.io.tables.cells import Cells, parse
from factorome.io.tables.covariates import typed_columns, typed_frame
from factorome.io.tables.expression import from_cells
from factorome.io.tables.sample_table import SampleTable
from factorome.io.tables.source import Source
from factorome.io.tables.text import split
from factorome.io.tables.values import annotated, take_values
from factorome.model.errors import InputError, name_some

if TYPE_CHECKING:
    from anndata import AnnData

_ENTITY = re.compile(r"\^(DATABASE|SERIES|PLATFORM|SAMPLE|DATASET|SUBSET) *= *(\S*)")
_MATRIX_BEGINS = re.compile(r'"?!series_matrix_table_begin')
_DESCRIPTIONS = {"!sample_title": "title", "!sample_source_name_ch1": "source"}
Attributes = list[tuple[str, str]]


@dataclass
class _Entity:
    kind: str
    name: str
    attributes: Attributes = field(default_factory=list)
    table: Cells | None = None


def recognises(source: Source) -> bool:
    """Whether the first lines open an entity of SOFT or the table of a series matrix."""
    return any(_ENTITY.match(text) or _MATRIX_BEGINS.match(text) for _, text in source.head())


def read(source: Source, samples: SampleTable | None, options: ReadOptions) -> "AnnData":
    """The samples' titles and characteristics become the sample table."""
    if any(_MATRIX_BEGINS.match(text) for _, text in source.head()):
        return _series_matrix(source, samples, options)
    entities = _entities(source)
    for entity in entities:
        if entity.kind == "DATASET" and entity.table:
            return _data_set(entity.table, entities, options)
    return _family(entities, source)


def _table_lines(lines: Iterator[tuple[int, str]], source: Source) -> Iterator[tuple[int, str]]:
    for line, text in lines:
        if re.match(r'"?!\w+_table_end', text):
            return
        yield line, text
    raise InputError(f"{source.path.name} ends inside a table: it is truncated. Download it again.")


def _no_values(source: Source) -> InputError:
    return InputError(
        f"{source.path.name} describes samples but holds no values, as is usual for sequencing. "
        "Download the series' supplementary table of counts."
    )


def _series_matrix(source: Source, samples: SampleTable | None, options: ReadOptions) -> "AnnData":
    head = source.head()
    begin = next(line for line, text in head if _MATRIX_BEGINS.match(text))
    if len(Source(source.path, source.peek(begin)).content()) < 2:
        raise _no_values(source)
    table = Source(source.path, _table_lines(source.lines(begin + 1), source), source.size)
    cells = options.parse(table, begin + 1)
    rows = [split(text, cells.dialect.separator) for line, text in head if line < begin]
    accessions = next((row for row in rows if row[0] == "!Sample_geo_accession"), cells.names)
    described = {
        sample: _described([(row[0].lower(), row[j]) for row in rows if j < len(row)])
        for j, sample in enumerate(accessions)
    }
    data = from_cells(cells, samples, options, "a GEO series matrix")
    return _with_samples(data, described, cells)


def _entities(source: Source) -> list[_Entity]:
    entities, lines = [_Entity("", "")], source.lines()
    for line, text in lines:
        if opened := _ENTITY.match(text):
            entities.append(_Entity(opened[1], opened[2]))
        elif re.match(r"!(platform|sample|dataset)_table_begin", text, re.IGNORECASE):
            rows = list(_table_lines(lines, source))
            if len(rows) > 1:  # SOFT leaves out the empty cells that end a row
                tabs = rows[0][1].count("\t")
                padded = ((n, row + "\t" * (tabs - row.count("\t"))) for n, row in rows)
                entities[-1].table = parse(Source(source.path, padded), "\t", line + 1)
        elif text.startswith("!"):
            key, _, value = text.partition("=")
            entities[-1].attributes.append((key.strip().lower(), value.strip()))
    return entities


def _data_set(cells: Cells, entities: list[_Entity], options: ReadOptions) -> "AnnData":
    notes = [name for name in cells.names[1:] if not re.fullmatch(r"GSM\d+", name)]
    options = options._replace(layout="genes_in_rows", annotation=(*options.annotation, *notes))
    described: dict[str, dict[str, str]] = defaultdict(dict)
    for subset in (dict(entity.attributes) for entity in entities if entity.kind == "SUBSET"):
        for sample in re.findall(r"GSM\d+", subset.get("!subset_sample_id", "")):
            kind = subset.get("!subset_type", "subset")
            described[sample][kind] = subset.get("!subset_description", "")
    return _with_samples(from_cells(cells, None, options, "a GEO data set"), described, cells)


def _family(entities: list[_Entity], source: Source) -> "AnnData":
    """Each sample has a table of its own, and the platform's table annotates the genes."""
    samples = [entity for entity in entities if entity.kind == "SAMPLE"]
    tables = {s.name: s.table for s in samples if s.table and "VALUE" in s.table.names}
    if not tables:
        raise _no_values(source)
    platforms = [entity for entity in entities if entity.kind == "PLATFORM"]
    if len(platforms) > 1:
        raise InputError(
            f"{source.path.name} mixes the platforms {name_some(p.name for p in platforms)}. "
            "Download the series matrix of one."
        )
    names = list(tables)

    def read_one(at: int) -> "AnnData":
        cells = tables[names[at]]
        probes, column = cells.text(0), cells.names.index("VALUE")
        values = take_values(cells, [column], ".", lambda i, _: (probes[i], names[at]))
        return annotated(values, pd.DataFrame(index=["VALUE"]), pd.DataFrame(index=probes), "")

    empty = [sample.name for sample in samples if sample.name not in tables]
    data, _ = stacked(SampleFiles([source.path] * len(names), names, empty), read_one)
    if platforms and (probes := platforms[0].table):
        notes = typed_columns(probes, range(1, len(probes.names)), decimal=".")
        notes = notes.set_axis(probes.text(0))
        data.var = notes[~notes.index.duplicated()].reindex(data.var_names)
    record_reading(data, "a GEO SOFT file, from each sample's VALUE column")
    described = {sample.name: _described(sample.attributes) for sample in samples}
    return _with_samples(data, described, tables[names[0]])


def _described(attributes: Attributes) -> dict[str, str]:
    """A sample's title and source, and its characteristics, which read ``tissue: liver``."""
    found = {_DESCRIPTIONS[key]: value for key, value in attributes if key in _DESCRIPTIONS}
    for key, value in attributes:
        if key == "!sample_characteristics_ch1" and value:
            name, _, level = (
                value.partition(":") if ":" in value else ("characteristics", "", value)
            )
            found[name.strip()] = "; ".join(filter(None, [found.get(name.strip()), level.strip()]))
    return found


def _with_samples(data: "AnnData", described: dict[str, dict[str, str]], cells: Cells) -> "AnnData":
    table = pd.DataFrame([described.get(name, {}) for name in data.obs_names], data.obs_names)
    data.obs = typed_frame(table.fillna(""), cells)
    return data
