"""Standalone files for a problem: write them, or check that they are current."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from os import PathLike
from pathlib import Path
from typing import Any

from lnsgen.codegen.driver import SUFFIXES, as_list, sources, subject_of
from lnsgen.codegen.files import State, check_unedited, signed, state_of, write_all
from lnsgen.errors import SpecError
from lnsgen.numerics.case import Case
from lnsgen.numerics.options import check_choice
from lnsgen.spec.loading.loader import load
from lnsgen.spec.problem import Problem


@dataclass(frozen=True)
class Generated:
    folder: Path
    files: dict[Path, State]  # each file, and the state in which it was found

    @property
    def stale(self) -> list[Path]:
        """The files that were not current. Unless this was only a check, they now are."""
        return [path for path, state in self.files.items() if state != "current"]


def generate(
    problem: Problem | str | PathLike[str],
    levels: Iterable[int | str] | int | str | None = None,
    targets: Iterable[str] | str | None = None,
    output: str | PathLike[str] | None = None,
    closure: str = "derivative",
    values: Mapping[str, float] | None = None,
    check: bool = False,
    force: bool = False,
    plain: bool = False,
) -> Generated:
    """Write a file for each level and target: by default levels 1 and 2, "scipy" and "torch", in generated/NAME/.

    `values` become the files' defaults; where they make the equations singular, the files hold the limit. A file that
    was written or edited by hand stops the whole call, unless `force` is set. With `check`, nothing is written.
    With `plain`, each file is a short script for these values alone: by default for SciPy, at level 2.
    """
    problem = load(problem)
    if not isinstance(output, str | PathLike | None):
        raise SpecError(f"output must be the path of a folder, not {output!r}.")
    folder = Path("generated", problem.name) if output is None else Path(output)
    named = (_plain_sources if plain else sources)(problem, levels, targets, closure, values)
    texts = {folder / name: text for name, text in named.items()}
    found = Generated(folder, {path: state_of(path, text) for path, text in texts.items()})
    if not check:
        check_unedited(texts, force)
        write_all({path: texts[path] for path in found.stale})
    return found


def _plain_sources(
    problem: Problem, levels: Any, targets: Any, closure: str, values: Mapping[str, float] | None
) -> dict[str, str]:
    from lnsgen.codegen.targets.plain_source import plain_matlab, plain_scipy
    from lnsgen.studies.supplement import find_start

    writers = {"scipy": plain_scipy, "matlab": plain_matlab}
    targets, texts = as_list(targets, ("scipy",)), {}
    for target in targets:
        check_choice("With --plain, a target", target, tuple(writers))
    for level in as_list(levels, (None,)):
        case = Case.checked(problem, level, closure, values, default_level=2)
        if case.level == "full":
            raise SpecError("A plain script holds a truncation, not the full PDE. Use --level 1, 2, 3 and so on.")
        subject = subject_of(problem, case.level if level is None or level == "full" else int(level), closure, values)
        start = find_start(case, subject)
        for target in targets:
            name = f"level{subject.level}_plain{SUFFIXES[target]}"
            texts[name] = signed(name, writers[target](subject, start))
    return texts
