"""A structural causal model: it gives samples, answers on all three rungs, and counterfactuals."""

import gzip
import html
import warnings
from collections.abc import Callable, Collection, Iterable, Mapping
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np

from whyfore.core.errors import (
    WhyforeError,
    as_names,
    counted,
    is_several,
    require_between,
    require_whole,
)
from whyfore.core.files import FilePath, write_file
from whyfore.core.notes import Note
from whyfore.graph.graph import Graph
from whyfore.model.inference.actions import (
    actions,
    as_frame,
    beyond_range,
    encoded,
    require_sample,
    require_variables,
)
from whyfore.model.inference.answers import Answer, answer
from whyfore.model.inference.extrapolation import extrapolation_notes, left_ranges
from whyfore.model.language.circuit import Circuit, ranks, stream
from whyfore.model.language.operators import Array
from whyfore.model.language.text import read_notes, read_ranges, read_variables
from whyfore.model.language.variables import Variable
from whyfore.query.parser import parse_query
from whyfore.query.syntax import Node

if TYPE_CHECKING:
    import pandas as pd
    from matplotlib.figure import Figure

    from whyfore.table.table import Table

MAX_DRAWS = 10**8

_CELLS = 4_000_000


class SCM:
    """A structural causal model, from text with one line a variable.

    Names drawn with `~` are hidden noise, and one that feeds two variables confounds them. Names
    set with `=` are observed. The text is parsed, never run.

    Attributes:
        notes: what to know about the model, from its `# Note:` comments.
    """

    notes: tuple[Note, ...] = ()
    _refits: Callable[[Collection[str]], list["SCM"]] | None = None  # set by `fit`

    def __init__(self, text: str) -> None:
        if not isinstance(text, str):
            raise WhyforeError("SCM takes a model's text; open a file with read_model.")
        self._variables = self._read(text)
        self._text = text.strip()
        self.notes = read_notes(self._text)

    def _read(self, text: str) -> dict[str, Variable]:
        return read_variables(text)

    @cached_property
    def variables(self) -> tuple[str, ...]:
        """The observed variables."""
        return tuple(name for name, variable in self._variables.items() if not variable.hidden)

    @cached_property
    def graph(self) -> Graph:
        """The latent projection: `<->` joins two observed variables that share a hidden cause."""
        every = self._variables
        edges = [(parent, name) for name in every for parent in every[name].parents]
        return Graph.from_edges(edges, every).projection(self.variables)

    def sample(self, n: int, do: Mapping[str, Any] | None = None, seed: int = 0) -> "pd.DataFrame":
        """`n` rows. `do` sets variables, each to one value or to one for each row.

        One seed gives the same units under every `do`.
        """
        require_sample(n, len(self.variables), seed)
        circuit = Circuit(self._variables)
        setting, known = self._setting(circuit, do, n)
        gates = [circuit.variable(name, setting) for name in self.variables]
        return self._frame(circuit.run(gates, lambda name: ranks(stream(seed, name), n), known), n)

    def experiments(self, n: int, targets: Iterable[Any], seed: int = 0) -> "Table":
        """A table of `n` rows for each set of `targets`, which are randomised; [] observes.

        A target gets its own values from another sample, shuffled. The column "regime" tells the
        experiments apart.
        """
        import pandas as pd

        from whyfore.table.reading import read_table

        require_sample(n, len(self.variables), seed)
        if not is_several(targets):
            raise WhyforeError('`targets` lists sets of variables, such as [[], ["X"]].')
        aims = [as_names(names) for names in targets]
        require_variables((name for names in aims for name in names), self.variables)
        regimes = {f"do({', '.join(names)})" if names else "observed": names for names in aims}
        if not regimes or "regime" in self.variables:
            raise WhyforeError("Give one or more `targets`, and call no variable 'regime'.")
        generator, frames = stream(seed, "experiments"), []
        for regime, names in regimes.items():
            first, second = generator.integers(2**62, size=2).tolist()
            natural = self.sample(n, seed=first) if names else {}
            do = {name: generator.permutation(natural[name].to_numpy()) for name in names}
            frames.append(self.sample(n, do, second).assign(regime=regime))
        return read_table(
            pd.concat(frames, ignore_index=True), regime="regime", targets=regimes, missing_codes=()
        )

    def query(self, text: str | Node, *, draws: int = 500_000, seed: int = 0) -> Answer:
        """The value of a query on any rung, as a float with `.exact` and `.error`.

        It is exact for discrete and for linear Gaussian models. Others are simulated `draws` times.
        A fitted model warns where it extrapolates, and the answer's `.notes` has the same note.
        """
        require_whole("seed", seed)
        require_whole("draws", draws, 100)
        if draws > MAX_DRAWS:
            raise WhyforeError(f"draws is past the limit of {MAX_DRAWS:,}; ask for fewer.")
        query = parse_query(text)
        found = answer(query, Circuit(self._variables), draws, seed)
        if ranges := read_ranges(self._text):
            found.notes = extrapolation_notes(left_ranges(query, Circuit(self._variables), ranges))
        for note in found.notes:
            warnings.warn(note, stacklevel=2)
        return found

    def counterfactual(self, rows: Any, do: Mapping[str, Any], seed: int = 0) -> "pd.DataFrame":
        """What each of `rows` would have been under `do`.

        This is abduction, action and prediction: noise that a row does not settle is drawn given
        the row, once. Rows may have missing values, and may leave variables out. A fitted model
        warns where it extrapolates, and the frame's `attrs["notes"]` has the same note.
        """
        require_whole("seed", seed)
        frame = as_frame(rows, self._variables)
        values = self._imagine(frame, do, seed)
        result = self._frame(values, len(frame)).set_axis(frame.index)
        if notes := self._extrapolation(frame, values, self._moved(do))[1]:
            result.attrs["notes"] = notes
            warnings.warn(notes[0], stacklevel=2)
        return result

    def counterfactual_summary(
        self,
        rows: Any,
        do: Mapping[str, Any],
        target: str,
        *,
        level: float = 0.95,
        draws: int = 400,
        seed: int = 0,
    ) -> "pd.DataFrame":
        """For each of `rows`, what `target` would have been under `do`, over `draws` draws.

        The columns are its `mean`, an interval from `low` to `high`, the probability of each of a
        few values, as in `P(Y=1)`, and whether the row `extrapolates`. On a model straight from
        `fit`, the interval includes the fit's uncertainty. `attrs["notes"]` has the notes.
        """
        import pandas as pd

        from whyfore.model.inference.summaries import summarise

        require_whole("seed", seed)
        require_whole("draws", draws, 20)
        require_between("level", level, 0, 1)
        require_variables([str(target)], self.variables)
        frame = as_frame(rows, self._variables)
        require_sample(len(frame) * draws, 1, seed)
        if not len(frame):
            raise WhyforeError("`rows` is empty; give one row or more.")
        once = self._imagine(frame, do, seed)
        moved = self._moved(do) & self.graph.ancestors(target).union([target])
        beyond, notes = self._extrapolation(frame, once, moved)
        refits = self._refits(moved) if self._refits else []
        if moved and not refits and any(note.code == "fit-exact" for note in self.notes):
            told = "The interval treats the fit as exact, since too few of its rows are at hand."
            notes += (Note("fit-exact", f"{told} A saved model has none; fit it again."),)
        share = -(-draws // (len(refits) or 1))
        own = self._repeated(frame, do, target, draws, seed)
        others = [m._repeated(frame, do, target, share, seed + 1 + k) for k, m in enumerate(refits)]
        columns = summarise(own, others, self._variables[target], level)
        result = pd.DataFrame({**columns, "extrapolates": beyond}, index=frame.index)
        result.attrs["notes"] = notes
        return result

    def _repeated(
        self, frame: "pd.DataFrame", do: Mapping[str, Any], target: str, times: int, seed: int
    ) -> np.ndarray:
        """Rows by draws of the target: its numbers, or the positions of its sorted labels."""
        step, parts = max(1, _CELLS // (times * len(self.variables))), []
        for start in range(0, len(frame), step):
            rows = np.arange(start, min(start + step, len(frame))).repeat(times)
            own = {
                name: value if np.ndim(value) == 0 else np.array(list(value), object)[rows]
                for name, value in (do or {}).items()
            }
            parts.append(self._imagine(frame.iloc[rows], own, seed)[self.variables.index(target)])
        values, labels = np.concatenate(parts).reshape(-1, times), self._variables[target].labels
        if labels:
            places = {code: sorted(labels.values()).index(text) for code, text in labels.items()}
            return np.vectorize(places.get, otypes=[float])(values)
        return values

    def _moved(self, do: Mapping[str, Any] | None) -> set[str]:
        """The variables whose mechanisms carry an intervention on."""
        names = [name for name in do or () if name in self.variables]
        return {later for name in names for later in self.graph.descendants(name)} - {*names}

    def _extrapolation(
        self, frame: "pd.DataFrame", values: np.ndarray, moved: set[str]
    ) -> tuple[np.ndarray, tuple[Note, ...]]:
        """The rows in which a mechanism of `moved` is read beyond its data, in either world."""
        read = {parent for name in moved for parent in self.graph.parents(name)}
        rows, named = np.zeros(len(frame), bool), {}
        for name, (low, high) in read_ranges(self._text).items():
            if name in read:
                own = values[self.variables.index(name)]
                seen = encoded(self._variables[name], frame[name]) if name in frame else own
                far = beyond_range(np.array([own, seen]), low, high)
                if far.any():
                    rows |= far.any(axis=0)
                    named[name] = low, high
        return rows, extrapolation_notes(named, f" in {counted(rows.sum(), 'row')},")

    def _imagine(self, frame: "pd.DataFrame", do: Mapping[str, Any], seed: int) -> np.ndarray:
        """One counterfactual draw of each row, as variables by rows."""
        from whyfore.model.inference.abduction import Abduction

        circuit = Circuit(self._variables)
        facts: dict[int, np.ndarray] = {}
        for name in frame:
            values = encoded(self._variables[name], frame[name])
            earlier = facts.get(gate := circuit.variable(name), values)
            if (abs(earlier - values) > 1e-6 * abs(values)).any():
                raise WhyforeError(
                    f"{name} always equals {circuit.names[gate]} in the model, but not in `rows`; "
                    "correct one of them."
                )
            facts[gate] = np.where(np.isnan(values), earlier, values)
        setting, held = self._setting(circuit, do, len(frame))
        gates = [circuit.variable(name, setting) for name in self.variables]
        result = np.empty((len(gates), len(frame)))
        for shown, places in _by_missingness(facts):
            seen = {gate: facts[gate][places] for gate in shown}
            abduction = Abduction(circuit, places, seen, seed)
            abduction.known.update({gate: values[places] for gate, values in held.items()})
            for column, values in zip(result, abduction.predict(gates)):
                column[places] = values
        return result

    def write(self, path: FilePath) -> None:
        """Save the model so that `read_model` opens it."""
        content = (self._text + "\n").encode(errors="replace")
        packed = str(path).lower().endswith(".gz")
        write_file(path, gzip.compress(content, mtime=0) if packed else content)

    def _setting(
        self, circuit: Circuit, do: Mapping[str, Any] | None, n: int
    ) -> tuple[dict[str, int], dict[int, np.ndarray]]:
        setting, known = {}, {}
        for name, value in actions(do, n, self._variables).items():
            setting[name] = circuit.placeholder() if np.ndim(value) else circuit.constant(value)
            known[setting[name]] = np.broadcast_to(value, n)
        return setting, known

    def _frame(self, columns: Iterable[Array], n: int) -> "pd.DataFrame":
        import pandas as pd

        pairs = zip(self.variables, columns)
        return pd.DataFrame(
            {name: self._variables[name].column(np.broadcast_to(v, n)) for name, v in pairs}
        )

    def plot(self, **options: Any) -> "Figure":
        """The model's graph, as a Matplotlib figure."""
        return self.graph.plot(**options)

    def to_frame(self) -> "pd.DataFrame":
        """Each observed `variable`, its `parents`, and those that it is `confounded_with`."""
        import pandas as pd

        related = self.graph.parents, self.graph.spouses
        rows = [(name, *(", ".join(sorted(of(name))) for of in related)) for name in self.variables]
        return pd.DataFrame(rows, columns=["variable", "parents", "confounded_with"])

    def to_dict(self) -> dict[str, Any]:
        """The model as data that `json.dumps` accepts."""
        return {"text": self._text, "graph": self.graph.to_dict(), "notes": list(self.notes)}

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), (self._text,), {"graph": self.graph}

    def __str__(self) -> str:
        return self._text

    def __repr__(self) -> str:
        shown = str(self).splitlines()
        lines = [line if len(line) < 400 else f"{line[:160]} ..." for line in shown]
        if len(lines) > 40:
            lines[40:] = [f"... and {counted(len(lines) - 40, 'more line')}"]
        return "\n".join(lines)

    def _repr_html_(self) -> str:
        return f"<pre style='white-space:pre-wrap'>{html.escape(repr(self))}</pre>"


def _by_missingness(facts: Mapping[int, np.ndarray]) -> Iterable[tuple[list[int], np.ndarray]]:
    """Each set of gates that some rows show, with those rows."""
    shown = ~np.isnan(np.array(list(facts.values()))).T
    if shown.all():
        return [(list(facts), np.arange(len(shown)))] if len(shown) else []
    patterns, which = np.unique(shown, axis=0, return_inverse=True)
    return (
        ([gate for gate, has in zip(facts, pattern) if has], np.flatnonzero(which == at))
        for at, pattern in enumerate(patterns)
    )
