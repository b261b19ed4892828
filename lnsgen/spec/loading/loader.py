"""Specs from files and from the bundled examples."""

import os
import runpy
import sys
import traceback
from contextlib import redirect_stdout
from functools import cache
from pathlib import Path

from lnsgen.errors import SpecError, nearest
from lnsgen.spec import limits
from lnsgen.spec.data.reading import files_in
from lnsgen.spec.loading.files import in_file, read_source, read_toml
from lnsgen.spec.loading.tables import Tables
from lnsgen.spec.models.expansion import merge_keys
from lnsgen.spec.problem import Problem
from lnsgen.spec.syntax.notation import brief
from lnsgen.storage.files import PACKAGE, cached_json

EXAMPLES = PACKAGE / "examples"
Spec = str | os.PathLike[str] | Problem


def load(spec: Spec) -> Problem:
    """The problem of a .toml file, of a .py file (which is run), or of a bundled example's name."""
    if isinstance(spec, Problem):
        return spec
    if isinstance(spec, str) and spec in bundled():
        return _example(spec)
    path = locate(spec)
    if path.suffix.lower() == ".py" and path.parent != EXAMPLES:
        return Problem.from_tables(_run(path).tables, path.stem)
    return _from_file(path)


@cache
def _example(name: str) -> Problem:
    return _from_file(bundled()[name])


def _from_file(path: Path) -> Problem:
    tables, parents = _merged(path, ())
    with in_file(f"{path} (with {', '.join(parents)})" if parents else path):
        return Problem.from_tables(tables, path.stem)


@cache
def bundled() -> dict[str, Path]:
    """The examples' files, by name."""
    return {path.stem: path for path in sorted(EXAMPLES.glob("[a-z]*")) if path.suffix in (".toml", ".py")}


def locate(spec: object, folder: Path = Path()) -> Path:
    """The file that a spec's path or name stands for."""
    if not isinstance(spec, str | os.PathLike) or "\0" in (text := str(os.fspath(spec))):
        raise SpecError(f"A spec is the path of a .toml or .py file, or an example's name; not {brief(spec)}.")
    path = folder / os.path.expanduser(text)
    if path.suffix.lower() in (".toml", ".py"):
        return path
    if text in (examples := bundled()):
        return examples[text]
    files = [text + suffix for suffix in (".toml", ".py") if os.path.isfile(f"{path}{suffix}")]
    hint = f" Did you mean {files[0]}?" if files else nearest(text[:200], examples) or " `lnsgen examples` lists them."
    raise SpecError(f"{brief(text)} is neither a .toml or .py file nor a bundled example.{hint}")


def parent_tables(extends: object) -> Tables:
    """The merged tables of the parent that `extends` names."""
    return _merged(_parent(extends, Path()), ())[0]


def _parent(extends: object, folder: Path) -> Path:
    with in_file("extends"):
        path = locate(extends, folder)
        if path.suffix.lower() == ".py" and extends not in bundled():
            raise SpecError(f"{extends} is code, and a parent is never run. In Python, use load(...).extend(...).")
    return path


def _merged(path: Path, children: tuple[str, ...]) -> tuple[Tables, list[str]]:
    """A file's tables over those of its parents, and the parents' names."""
    if path.suffix == ".py":
        return cached_json(f"example {read_source(path)}", lambda: _run(path).tables), []
    keys = read_toml(path)
    with in_file(path):
        if "extends" not in keys:
            return merge_keys({}, keys, path.parent), []
        parent, children = _parent(keys["extends"], path.parent), (*children, os.path.realpath(path))
        if os.path.realpath(parent) in children:
            raise SpecError(f"extends {keys['extends']}, in a cycle: a spec cannot be its own parent.")
        if len(children) > limits.PARENTS:
            raise SpecError(f"the chain of `extends` is longer than the limit of {limits.PARENTS}.")
        with in_file("extends"):
            inherited, parents = _merged(parent, children)
        return merge_keys(inherited, keys, path.parent), [keys["extends"], *parents]


def _run(path: Path) -> Problem:
    read_source(path)  # for its messages on a file that is missing, too large or not UTF-8
    sys.path.append(folder := str(path.parent.resolve()))  # for the user's own modules
    try:
        with files_in(path.parent), redirect_stdout(sys.stderr):  # standard output is for results
            namespace = runpy.run_path(str(path), run_name="lnsgen_spec")
    except SyntaxError as error:
        raise SpecError(f"{error.filename or path}, line {error.lineno}: {error.msg}.") from None
    except (Exception, SystemExit) as error:
        frames = [frame for frame in traceback.extract_tb(error.__traceback__) if frame.filename == str(path)]
        line = f", line {frames[-1].lineno}" if frames else ""
        cause = error if isinstance(error, SpecError) else f"{type(error).__name__}: {error}"
        raise SpecError(f"{path}{line}: {cause}") from None
    finally:
        if folder in sys.path[-1:]:
            sys.path.pop()
    problem = namespace.get("problem")
    if not isinstance(problem, Problem):
        found = [name for name, item in namespace.items() if isinstance(item, Problem)]
        hint = f" Add the line: problem = {found[-1]}" if found else ""
        raise SpecError(f"{path} must define `problem`, as in problem = Problem(...).{hint}")
    return problem
