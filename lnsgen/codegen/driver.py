"""The text of a problem's standalone files."""

from collections.abc import Iterable, Mapping
from importlib import import_module
from typing import Any

from lnsgen.codegen.files import signed
from lnsgen.codegen.standalone import Subject
from lnsgen.codegen.targets.scipy_march_source import scipy_march_source
from lnsgen.derivation.driver import derive, transform
from lnsgen.derivation.passes.truncation import can_truncate
from lnsgen.derivation.values import merged_values
from lnsgen.derivation.variants import time_mode
from lnsgen.errors import SpecError
from lnsgen.numerics.case import Case
from lnsgen.numerics.options import check_choice
from lnsgen.spec.limits import CLOSURES
from lnsgen.spec.problem import Problem

# A target NAME is the function NAME_source in the module of that name. These write a file for each level.
SUFFIXES = {"scipy": ".py", "torch": ".py", "matlab": ".m"}
DOCUMENTS = {"latex": "derivation.tex", "docx": "derivation.docx"}  # and these write one for all levels
TARGETS = (*SUFFIXES, *DOCUMENTS)
FULL_TARGETS = ("scipy", "torch", *DOCUMENTS)  # those that can hold the full PDE


def sources(
    problem: Problem, levels: Any, targets: Any, closure: str, values: Mapping[str, float] | None
) -> dict[str, Any]:
    """Each file's text, or a Word file's bytes, by its name."""
    check_choice("closure", closure, CLOSURES)
    asked = as_list(targets, ())
    for target in asked:
        check_choice("A target", target, TARGETS)
    usual = (1, 2) if can_truncate(transform(problem)) else ("full",)
    levels = list(dict.fromkeys(problem.level_for(level, 2) for level in as_list(levels, usual)))
    if "full" in levels and problem.statement.xi and (others := [t for t in asked if t not in FULL_TARGETS]):
        raise SpecError(f"The target {others[0]} holds a truncation, not the full PDE. Use --level 1, 2, 3 and so on.")
    subjects = {level: subject_of(problem, level, closure, values) for level in levels}
    texts = {}
    for target in asked or ("scipy", "torch"):
        source = getattr(import_module(f"lnsgen.codegen.targets.{target}_source"), f"{target}_source")
        if target in DOCUMENTS:
            systems = {subject.derived.level: subject.derived for subject in subjects.values()}
            texts[DOCUMENTS[target]] = source(problem, list(systems.values()))
            continue
        for subject in subjects.values():
            if subject.level != "full":
                if subject.derived.unsteady:
                    time = subject.derived.time
                    raise SpecError(f"The target {target} holds a steady problem. Give the time {time} no value.")
                texts[f"level{subject.level}_{target}{SUFFIXES[target]}"] = source(subject)
            elif target == "scipy":
                texts["full_scipy.py"] = scipy_march_source(Case(problem, "full", closure, values or {}))
            else:
                texts[f"full_{target}{SUFFIXES[target]}"] = source(subject)
    return {name: text if isinstance(text, bytes) else signed(name, text) for name, text in texts.items()}


def subject_of(problem: Problem, level: int | str, closure: str, values: Mapping[str, float] | None) -> Subject:
    defaults = merged_values(problem, transform(problem, time_mode(problem, values)).parameter_names, values)
    level = 1 if level == "full" and not problem.statement.xi else level
    return Subject(
        level, derive(problem, level if problem.statement.xi else 1, closure, values), defaults, problem.free
    )


def as_list(items: Any, default: tuple[Any, ...]) -> list[Any]:
    if items is None:
        return list(default)
    return (list(items) or list(default)) if isinstance(items, Iterable) and not isinstance(items, str) else [items]
