"""The examples that open with one click. `examples.toml` describes them."""

import tomllib
from functools import cache
from io import BytesIO
from pathlib import Path
from typing import Any

from whyfore.core.encodings import read_text
from whyfore.core.errors import unknown_name
from whyfore.graph.graph import Graph
from whyfore.model.scm import SCM
from whyfore.web.documents import document
from whyfore.web.files import Files, Handed
from whyfore.web.tables import described

_HERE = Path(__file__).parent
EXAMPLES = tomllib.loads(read_text(_HERE / "examples.toml"))
# A wheel carries the repository's `examples` folder; an editable install reads it in place.
_REAL_DATA = _HERE / "data" if (_HERE / "data").is_dir() else _HERE.parents[2] / "examples"
_SIMULATED_ROWS = 20_000


def menu() -> list[dict[str, str]]:
    return [{"key": key, "title": e["title"], "blurb": e["blurb"]} for key, e in EXAMPLES.items()]


def example_named(key: str) -> dict[str, Any]:
    if key not in EXAMPLES:
        raise unknown_name(key, EXAMPLES, "an example")
    return dict(EXAMPLES[key])


def opened(key: str, files: Files) -> dict[str, Any]:
    example, graph = example_named(key), graph_of(key)
    table = described(table_of(key, files)) | {"options": example.get("options", {})}
    return {
        **{field: example[field] for field in ("title", "hint", "tab", "query")},
        "document": None if graph is None else document(graph, example.get("positions")),
        "table": table,
    }


def graph_of(key: str) -> Graph | None:
    file = EXAMPLES[key].get("graph_file")
    text = read_text(_REAL_DATA / file) if file else EXAMPLES[key].get("graph")
    return Graph(text) if text else None


def table_of(key: str, files: Files) -> Handed:
    return files.copy(f"{key}.csv", BytesIO(content(key)))


@cache
def content(key: str) -> bytes:
    example = EXAMPLES[key]
    if "model" in example:
        rows = SCM(example["model"]).sample(_SIMULATED_ROWS)
        return rows.astype(int).to_csv(index=False).encode()
    if "counts" in example:
        return example["counts"].encode()
    return (_REAL_DATA / f"{key}.csv").read_bytes()
