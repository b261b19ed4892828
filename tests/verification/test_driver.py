import json
import re
from dataclasses import replace
from decimal import Context, localcontext
from functools import cache
from math import inf
from pathlib import Path
from random import Random

import pytest

import lnsgen
from lnsgen.derivation.driver import transform
from lnsgen.verification import driver
from tests.specs import REFERENCE_SPECS, spec_file
from tests.verification.problems import random_tables, random_verification

HERE = Path(__file__).parent
ALL = [*REFERENCE_SPECS, *HERE.glob("specs/*.toml")]
verified = cache(lnsgen.verify)


@pytest.mark.parametrize("path", sorted(ALL), ids=lambda path: path.stem)
def test_every_spec_verifies(path):
    verification = verified(path)
    assert verification.ok, verification
    assert set(lnsgen.load(path).statement.equations) < {check.name for check in verification.checks}


def test_every_check_of_the_williamson_cylinder_is_a_proof():
    checks = verified(spec_file("williamson_cylinder")).as_dict()["checks"]
    assert {check["proof"] for check in checks} == {"symbolic"}


@pytest.mark.parametrize("seed", range(5))
def test_a_random_problem_verifies_and_a_changed_term_does_not(seed):
    verification = random_verification(seed)
    assert verification.ok, verification
    problem, random = lnsgen.Problem.from_tables(random_tables(seed)), Random(seed)
    pde = transform(problem)
    name, residual = random.choice(list(pde.residuals.items()))
    planted = replace(pde, residuals=pde.residuals | {name: residual + random.choice(residual.args) / 10**20})
    assert [check.name for check in driver.verify_system(problem, planted).failures] == [name]


def test_a_condition_on_an_axis_is_taken_from_beside_it():
    def pipe(*conditions):
        return lnsgen.Problem(
            variables=["r"],
            unknowns=["f"],
            equations={"momentum": "diff(r*w_r, r)/r = -G"},
            conditions={"r = 0": list(conditions), "r = a": ["w = 0"]},
            coordinates={"eta": "r/a"},
            substitution={"w": "G*a^2*f"},
        )

    pde = transform(pipe("w_r = 0"))
    for text, right in (("w_r/r = 0", True), ("r*w_r = 0", True), ("w/r = 0", False)):
        conditions = (replace(pde.conditions[0], source=text), pde.conditions[1])
        assert driver.verify_system(pipe(text), replace(pde, conditions=conditions)).ok == right


def test_the_level_asked_for_is_checked_too():
    verification = lnsgen.verify(spec_file("howarth"), level=4, closure="bracket")
    assert verification.ok
    assert {"level 1, momentum", "level 4, momentum_xixixi"} < {check.name for check in verification.checks}


@pytest.mark.parametrize(
    ("spec", "values"),
    [
        ("merkin_cylinder", {"xi": 0}),
        ("khan_pop", {"Nb": 0, "Nt": 0}),
        ("williamson_cylinder", {"xi": 0, "Da": inf, "gamma": inf}),
    ],
)
def test_a_limit_is_checked_and_a_wrong_one_caught(spec, values, monkeypatch):
    def wrong(*arguments):
        limit = lnsgen.derive(*arguments)
        planted = {"energy": limit.residuals["energy"] + limit.unknowns[1] / 1000}
        return replace(limit, residuals=limit.residuals | planted)

    verification = lnsgen.verify(spec_file(spec), values=values)
    limits = [check.name for check in verification.checks if re.fullmatch(r".* at .*, energy", check.name)]
    assert verification.ok, verification
    assert limits
    monkeypatch.setattr(driver, "derive", wrong)
    assert [check.name for check in lnsgen.verify(spec_file(spec), values=values).failures] == limits


def test_the_callers_decimal_context_does_not_matter():
    with localcontext(Context(prec=3, traps=[])):
        assert lnsgen.verify(spec_file("falkner_skan")).ok


def test_the_command_prints_checks_and_a_verdict(cli):
    result = cli("verify", spec_file("darcy_melting"))
    assert result.exit_code == 0
    assert "u = U at y = inf: follows from the others" in result.stdout
    answer = json.loads(cli("verify", spec_file("bratu"), "--json").stdout)
    assert answer["ok"] is True
    assert all(check.keys() == {"name", "ok", "detail", "proof"} for check in answer["checks"])


@pytest.mark.parametrize(
    "words",
    [("--set", "Prr=1"), ("--level", "0"), ("--against", "absent.toml"), ("--closure", "none")],
    ids=" ".join,
)
def test_a_wrong_call_exits_2(cli, words):
    assert cli("verify", spec_file("merkin_cylinder"), *words).exit_code == 2


@pytest.mark.parametrize("options", [{"against": 3}, {"closure": "none"}, {"level": 1.5}, {"values": {"Pr": "many"}}])
def test_wrong_arguments_are_refused(options):
    with pytest.raises(lnsgen.SpecError):
        lnsgen.verify(spec_file("merkin_cylinder"), **options)
