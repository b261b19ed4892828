import json
from pathlib import Path

import pytest

import lnsgen
from lnsgen import SpecError
from tests.specs import spec_file

CASES = Path(__file__).parents[1] / "cases"
WILLIAMSON = spec_file("williamson_cylinder_frozen")

# The isothermal cylinder, derived by hand.
G_AND_H = '[define]\ng = "f_xi"\nh = "theta_xi"\n'
ENERGY = "theta''/Pr + f*theta' = xi*(f'*h - theta'*g)"
ENERGY_XI = "h''/Pr + f*h' + 2*g*theta' - f'*h = xi*(g'*h - h'*g)"
ENERGY_XI_BRACKET = "h''/Pr + f*h' + 2*g*theta' - f'*h = 0"


@pytest.fixture
def compare(tmp_path):
    def compare(text, spec="merkin_cylinder", **options):
        (tmp_path / "printed.toml").write_text(text, encoding="utf-8")
        return lnsgen.verify(spec_file(spec), against=tmp_path / "printed.toml", **options)

    return compare


def equations(top="level = 2", **texts):
    return f"{top}\n{G_AND_H}[equations]\n" + "".join(f'{name} = "{text}"\n' for name, text in texts.items())


def conditions(place, *texts, top="level = 2", define=G_AND_H):
    return f'{top}\n{define}[conditions]\n"eta = {place}" = {json.dumps(texts)}\n'


def lines(check):
    return set(check.detail.splitlines()[1:])


def test_the_misprints_of_the_article_are_found_and_named(cli):
    result = cli("verify", WILLIAMSON, "--against", CASES / "printed" / WILLIAMSON.name, "--json")
    answer = json.loads(result.stdout)
    failed = {check["name"]: check["detail"] for check in answer["checks"] if not check["ok"]}
    assert (result.exit_code, answer["ok"], len(answer["checks"])) == (1, False, 20)
    assert list(failed) == ["momentum_xi", "energy_xi", "species_xi", "chi = 1"]
    assert failed["momentum_xi"].splitlines()[1:] == ["extra: -Lambda*f'", "missing: -Lambda*f'^2"]
    assert "extra: 2*Phi'*g" in failed["energy_xi"]
    assert "missing: 2*g*theta'" in failed["energy_xi"]
    assert "wrong: -2*Sc*g*phi' should be 2*Sc*g*phi'" in failed["species_xi"]
    assert failed["chi = 1"].endswith("derived: chi = 0")


def test_the_mended_article_passes(cli):
    result = cli("verify", WILLIAMSON, "--against", CASES / "printed" / "williamson_cylinder_frozen_mended.toml")
    assert result.exit_code == 0
    assert "All 20 checks passed" in result.stdout
    assert "leaves out" not in result.stdout
    assert "We, Ec" in result.stdout


def test_another_scale_before_differentiating_is_right_too(compare):
    residual = "theta''/Pr + f*theta' - xi*(f'*h - theta'*g)"
    derivative = "h''/Pr + f*h' + 2*g*theta' - f'*h - xi*(g'*h - h'*g)"
    right = f"xi^2*({derivative}) + 2*xi*({residual}) = 0"
    assert compare(equations(energy=f"xi^2*({residual}) = 0", energy_xi=right)).ok
    (check,) = compare(equations(energy_xi=right.replace("2*g*theta'", "g*theta'"))).checks
    assert lines(check) == {"wrong: 3*xi^2*g*theta' should be 4*xi^2*g*theta'"}


def test_differences_are_on_the_authors_scale(compare):
    (check,) = compare(equations(energy="2*theta'' - 2*Pr*f*theta' = 2*Pr*xi*f'*h")).checks
    assert lines(check) == {"wrong: -2*Pr*f*theta' should be 2*Pr*f*theta'", "missing: 2*Pr*xi*g*theta'"}


@pytest.mark.parametrize("text", ["0 = 0", "f' = f'", ENERGY, f"f*({ENERGY_XI.replace('=', '-')}) = 0"])
def test_no_equation_passes_for_another(compare, text):
    assert not compare(equations(energy_xi=text)).ok


def test_the_closure_is_the_files_and_a_better_fit_is_offered(compare):
    assert compare(equations(energy_xi=ENERGY_XI)).ok
    assert compare(equations('level = 2\nclosure = "bracket"', energy_xi=ENERGY_XI_BRACKET)).ok
    assert compare(equations(energy_xi=ENERGY_XI_BRACKET), closure="bracket").ok
    verification = compare(equations(energy_xi=ENERGY_XI_BRACKET))
    assert not verification.ok
    assert 'closure = "bracket"' in verification.notes[0]


def test_levels_and_derivatives_of_brackets(compare):
    assert compare(equations("level = 1", energy="θ″ + Pr·f·θ′ = 0")).ok
    conserved = "diff(theta'/Pr + f*theta, eta) - f'*theta = xi*(f'*h - theta'*g)"
    assert compare(equations('level = "full"', energy=conserved)).ok
    assert "no level" in compare(equations("", energy="theta'' + Pr*f*theta' = 0")).notes[0]
    sisko = "xi*f''' + diff(abs(f'')^(n - 1)*f'', eta) + 2*n/(n + 1)*f*f'' - f'^2 = 0"
    assert compare(equations("level = 1", momentum=sisko).replace('h = "theta_xi"', ""), "sisko_sheet").ok


def test_an_author_may_use_the_parameters_behind_a_group(compare):
    text = "[equations]\nmomentum = \"f''' + f*f'' + beta*(1 - f'^2) = 0\""
    assert compare(text, "falkner_skan").ok
    assert compare(text.replace("beta", "2*m/(m + 1)"), "falkner_skan").ok
    assert not compare(text.replace("beta", "m"), "falkner_skan").ok


def test_set_values_narrow_the_comparison(compare):
    text = conditions(0, "theta = 1", top="", define="")
    assert compare(text, "khan_pop", values={"Bi": float("inf")}).ok
    assert not compare(text, "khan_pop").ok
    assert compare(equations("level = 1", energy="theta'' + 7*f*theta' = 0"), values={"Pr": 7}).ok


@pytest.mark.parametrize(
    ("level", "place", "text", "right"),
    [
        (2, 0, "f + xi*g = 0", True),
        (2, 0, "f' + f = 1 - theta", True),
        ('"full"', 0, "f + xi*g = 0", True),
        (1, 0, "f + xi*g = 0", False),
        (2, 0, "f'' = 0", False),
        (2, 0, "theta = 0", False),
        (2, 0, "theta = theta", False),
        (2, "inf", "f'' = 0", True),
        (2, "inf", "f = 0", False),
        (2, 1, "theta = 0", False),
    ],
)
def test_a_condition_is_right_if_it_follows_from_the_derived_ones(compare, level, place, text, right):
    assert compare(conditions(place, text, top=f"level = {level}")).ok == right


def test_a_condition_may_follow_from_an_algebraic_equation(compare):
    assert compare(conditions("inf", "f' = 1", "g' = 0", "theta = 1", "h = 0"), "darcy_melting").ok
    assert not compare(conditions("inf", "f' = 0"), "darcy_melting").ok


def test_what_the_file_leaves_out_is_mentioned(compare):
    verification = compare(
        conditions(0, "f + xi*g = 0", "g = 0", "f' = g' = 0", "theta = 1") + f'[equations]\nenergy = "{ENERGY}"'
    )
    (note,) = verification.notes
    assert verification.ok
    assert "momentum, momentum_xi, energy_xi, h = 0 at eta = 0, f' = 0 at eta = inf" in note


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("levl = 2", "Did you mean level"),
        ("level = 0", "whole number"),
        ('closure = "brackets"', "derivative or bracket"),
        ("level = 2", "nothing to compare"),
        ("equations = 3", "is a table"),
        ("[equations\n", "not valid TOML"),
        (equations("") + "level = 2", "belongs at the top"),
        (equations(enrgy=ENERGY), "Did you mean energy"),
        (equations("level = 1", energy_xi=ENERGY), "level 1 has no such equation"),
        (equations(energy="theta'' + PR*f = 0"), "Did you mean Pr"),
        (equations(energy="theta'' + nu*f = 0"), "nu is no unknown, coordinate or parameter"),
        (equations(energy="theta_y = 0"), "derivatives by eta and xi"),
        (equations(energy="theta''"), "equations.energy"),
        (conditions(0, "f = 0").replace("eta = 0", "y = 0"), "at a value of eta"),
    ],
)
def test_a_bad_file_is_refused_by_name(compare, text, words):
    with pytest.raises(SpecError, match=rf"printed\.toml.*{words}"):
        compare(text)


def test_options_may_not_contradict_the_file(compare):
    with pytest.raises(SpecError, match="its level is 2"):
        compare(equations(energy=ENERGY), level=1)


@pytest.mark.parametrize("source", ["step(eta - 1)", "max(eta, 1)", "piecewise(1, eta < 1, 2)", "sech(eta)"])
def test_every_function_of_the_notation_may_be_printed(tmp_path, source):
    problem = lnsgen.Problem(
        variables=["eta"],
        unknowns=["u"],
        equations={"heat": f"u'' = u*{source}"},
        conditions={"eta = 0": ["u = 1"], "eta = 2": ["u = 0"]},
    )
    for factor, ok in (1, True), (2, False):
        (tmp_path / "printed.toml").write_text(equations("", heat=f"u'' = {factor}*u*{source}").replace(G_AND_H, ""))
        assert lnsgen.verify(problem, against=tmp_path / "printed.toml").ok is ok
