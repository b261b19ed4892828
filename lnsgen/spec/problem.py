"""A problem, held as text: it pickles, goes into result files, and needs no SymPy."""

import json
import re
from collections.abc import Iterator, Mapping
from typing import TYPE_CHECKING, Any

import lnsgen
from lnsgen.errors import SpecError
from lnsgen.spec import limits
from lnsgen.spec.constants import Formulas, with_dimensional_values
from lnsgen.spec.data.reading import current_folder
from lnsgen.spec.loading.consistency import check_labels
from lnsgen.spec.loading.merging import GENERATIONS, merge
from lnsgen.spec.loading.reading import read_statement
from lnsgen.spec.loading.tables import APPEARANCE, Tables, canonical, read_table, values_in
from lnsgen.spec.models.expansion import merge_keys
from lnsgen.spec.statement import Statement
from lnsgen.spec.syntax.notation import brief, read_level
from lnsgen.spec.syntax.scope import Scope
from lnsgen.storage.files import digest

if TYPE_CHECKING:
    from lnsgen.derivation.scaling.cache import Scaled


class Problem:
    """Governing equations, their conditions, and the change of variables that makes them dimensionless.

    The keys are those of a TOML spec, and mathematics is given in SymPy, as text, or in a mixture of the two.

    Needed: `variables`, `unknowns`, `equations`, `conditions`.
    For a dimensional problem: `coordinates`, `substitution`, `groups`. Or give `fields` in place of `unknowns` and
    these three, and lnsgen finds them.
    Optional: `values`, `outputs`, `profiles`, `define`, `free`, `frozen`, `guess`, `units`, `time`, `level`, `title`,
    `constants`, `positive`, `data`, `labels`, `shape`, `extends`, `use`, `add`.
    `name` names the folders of results and generated code.
    """

    name: str
    statement: Statement
    scope: Scope  # reads further text against the problem's names
    fingerprint: str  # of all that decides the derived system: the names in `values`, but not their numbers
    formulas: Formulas  # of the groups and the station, in the dimensional constants
    scaling: "Scaled | None"  # what was found for a bare spec
    _tables: Tables  # of an ordinary spec
    _written: Tables  # as they were given, which may be bare

    def __init__(self, *, name: str = "problem", extends: Any = None, **keys: Any) -> None:
        from lnsgen.spec.loading.loader import parent_tables

        parent = {} if extends is None else extends._written if isinstance(extends, Problem) else parent_tables(extends)
        if not any(map(_is_sympy, _leaves(keys))):
            self._hold(merge_keys(parent, keys, current_folder()), name)
            return
        from lnsgen.spec.loading.transcription import Transcript

        transcript = Transcript(keys, parent.get("data", ()))
        self._hold(merge_keys(parent, transcript.keys, current_folder()), name)
        transcript.check(self.statement, self.scope)

    @classmethod
    def from_tables(cls, tables: Mapping[str, Any], name: str = "problem") -> "Problem":
        """The problem that `tables` came from. They are data: nothing is run, and no parent is read."""
        for key in sorted({"extends", "use"}.intersection(read_table(tables, "A spec"))):
            raise SpecError(f"Stored tables cannot have `{key}`; what it names is merged into them.")
        problem = cls.__new__(cls)
        keys = {key: table for key, table in tables.items() if key != GENERATIONS}
        problem._hold(merge({}, canonical(keys)) | {key: tables[key] for key in tables.keys() - keys}, name)
        return problem

    def _hold(self, tables: Tables, name: str) -> None:
        name, written, scaling = folder_name(name), tables, None
        tables = {key: table for key, table in written.items() if key != GENERATIONS}
        appearance = {key: tables.pop(key) for key in APPEARANCE if key in tables}
        if "fields" in tables:
            from lnsgen.derivation.scaling.cache import scaled

            scaling = scaled(tables)
            groups = {name: value for name, value in values_in(tables).items() if name in tables.get("groups", ())}
            if groups and (changes := _scale_changes(tables, Formulas(read_statement(scaling.tables)[0]), groups)):
                scaling = scaled(tables | canonical({"values": tables["values"] | changes}))
            tables = scaling.tables
        statement, scope = read_statement(tables)
        formulas = Formulas(statement)
        given = values_in(tables)
        if (values := formulas.inherit(given, written.get(GENERATIONS, ()))) != given:
            tables = tables | canonical({"values": values})
            statement, scope = read_statement(tables)
        if "labels" in appearance:
            check_labels(appearance["labels"], [written, tables], scope)
        statement = with_dimensional_values(statement, formulas)
        deciding = {key: list(table) if key == "values" else table for key, table in tables.items()}
        fingerprint = digest(json.dumps(deciding | {"title": tables.get("title", name), "level": None}))
        tables = tables | appearance
        vars(self).update(name=name, statement=statement, scope=scope, fingerprint=fingerprint, _tables=tables)
        vars(self).update(formulas=formulas, scaling=scaling, _written=written)

    def extend(self, *, name: str | None = None, **keys: Any) -> "Problem":
        """A child problem, as with `extends` in a file: tables merge key by key, and `add` gives equations terms."""
        if "extends" in keys:
            raise SpecError("extend takes no `extends`: the parent is the problem that it is called on.")
        name = f"{self.name.removesuffix('_extended')}_extended" if name is None else name
        return Problem(name=name, extends=self, **keys)

    @property
    def tables(self) -> Tables:
        """A copy of the spec as strict JSON, with parents and `add` merged, and a bare spec in its ordinary form.

        The order of entries matters.
        """
        return json.loads(json.dumps(self._tables))

    @property
    def written(self) -> Tables:
        """As `tables`, but a bare spec stays bare."""
        return json.loads(json.dumps({key: table for key, table in self._written.items() if key != GENERATIONS}))

    @property
    def title(self) -> str:
        return self._tables.get("title", self.name)

    @property
    def level(self) -> int | str | None:
        return self._tables.get("level")

    @property
    def values(self) -> dict[str, float]:
        return values_in(self._tables)

    @property
    def free(self) -> dict[str, float]:
        """The constants to solve for, with their starting values."""
        starts = dict(self._tables.get("free", {}))
        for name in starts.keys() & self.statement.complex:  # the solvers know its two parts
            start = starts.pop(name)
            starts[f"{name}_re"], starts[f"{name}_im"] = start if isinstance(start, list) else (start, 0.0)
        return starts

    def suited_to(self, values: Mapping[str, float]) -> "Problem":
        """This problem; or a bare one scaled anew, if the values change the sign or the growth of a scale."""
        changes = self.scaling and _scale_changes(self._written, self.formulas, values)
        return self.extend(name=self.name, title=self.title, values=changes) if changes else self

    def level_for(self, level: object, default: Any) -> Any:
        """The user's level, checked: an int or "full". For None, the spec's level or else the default."""
        return (self.level or default) if level is None else read_level(level, "The level")

    def __setattr__(self, name: str, value: object) -> None:
        raise AttributeError("A Problem does not change. Make a new one with problem.extend(...).")

    def __reduce__(self) -> tuple[Any, ...]:
        return Problem.from_tables, (self._written, self.name)

    def __eq__(self, other: object) -> bool:
        if not isinstance(other, Problem):
            return False
        # The fingerprint sees the order of entries, which comparing the tables does not.
        return (self.fingerprint, self.name, self._tables) == (other.fingerprint, other.name, other._tables)

    def __hash__(self) -> int:
        return hash((self.fingerprint, self.name))

    def _repr_html_(self) -> str:
        return lnsgen.as_html(self)

    def _repr_latex_(self) -> str:
        return lnsgen.as_latex(self)

    def __repr__(self) -> str:
        return f"<Problem {self.name}: {', '.join(self.statement.equations)} for {', '.join(self.statement.unknowns)}>"


def _scale_changes(bare: Tables, formulas: Formulas, given: Mapping[str, float]) -> dict[str, float]:
    """The constants that these values change, if they call for other scales. A group of the spec's stands for one."""
    spec = {name: value for name, value in values_in(bare).items() if name not in formulas.constants}
    changes = {name: value for name, value in given.items() if name in spec}
    for name in sorted(given.keys() & bare.get("groups", {}).keys()):
        changes |= formulas.carrier(name, spec | changes | {name: given[name]}, given)
    return changes if changes and formulas.changes_scales(spec, changes) else {}


def folder_name(name: object) -> str:
    """The name with only letters, digits, underscores and inner dots and hyphens: one harmless part of a path."""
    if not isinstance(name, str):
        raise SpecError(f"name is text; not {brief(name)}.")
    return re.sub(r"[^\w.-]+", "_", name)[: limits.NAME_LENGTH].strip(".-") or "problem"


def _is_sympy(item: object) -> bool:
    classes = item.__mro__ if isinstance(item, type) else type(item).__mro__
    return any(str(kind.__module__).startswith("sympy") for kind in classes)


def _leaves(item: object, depth: int = 3) -> Iterator[object]:
    if depth and isinstance(item, Mapping | list | tuple):
        for part in (*item, *item.values()) if isinstance(item, Mapping) else item:
            yield from _leaves(part, depth - 1)
    else:
        yield item
