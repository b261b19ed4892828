"""The bodies of the functions that solve_bvp and bvp4c call, in either dialect."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from sympy import Expr

from lnsgen.codegen.first_order import FirstOrder, Group
from lnsgen.codegen.lowering import partials
from lnsgen.codegen.printing.dialects import NumPyDialect
from lnsgen.codegen.printing.printer import positive_bases
from lnsgen.codegen.printing.text import is_sum
from lnsgen.codegen.printing.writer import Block, Writer
from lnsgen.derivation.algebra.chain_rule import across
from lnsgen.derivation.algebra.jets import Jet, jets_in
from lnsgen.derivation.algebra.terms import Terms, collect
from lnsgen.derivation.printing.layout import condition_text


@dataclass(frozen=True)
class Solved:
    """A `Group` as text. For one equation, `value` is its highest derivative."""

    group: Group
    matrix: list[list[str]]
    right: list[str]
    value: str
    constant: bool  # the value is one number, not one at each point


@dataclass(frozen=True)
class Slopes:
    block: Block
    rows: dict[int, list[tuple[Jet, str]]]  # for each residual, its derivative by each jet that it holds


class Bodies:
    def __init__(self, form: FirstOrder, dialect: type[NumPyDialect]) -> None:
        self.form, self.system = form, form.system
        system, writer = self.system, Writer(form.system, form.jets, dialect)
        self.writer = writer
        self.columns = {jet: k for k, jet in enumerate([*form.state, *system.free, *form.highest])}
        self.rates = [jet.shifted(order=1) for jet in form.state]

        self.fun = writer.block(part for group in form.groups for row in (*group.matrix, group.right) for part in row)
        texts = iter(self.fun.texts)
        self.solved = [
            _solved(group, [[next(texts) for _ in row] for row in (*group.matrix, group.right)])
            for group in form.groups
        ]
        self.partials = self._slopes(enumerate(form.equations))

        conditions = [(c.side, collect(c.residual, system.eta)) for c in system.conditions]
        sides = [[(row, terms) for row, (at, terms) in enumerate(conditions) if at == side] for side in (0, 1)]
        self.conditions = [condition_text(condition, system) for condition in system.conditions]
        self.bc = [writer.block(terms for _, terms in side) for side in sides]
        self.bc_jac = [self._slopes(side) for side in sides]

        self.outputs = writer.outputs()
        self.profiles = writer.block(system.profiles.values())

        guessed: dict[Jet, Expr] = {}
        derivative = across(system.eta)
        for jet in form.state:
            if jet.unknown.name in system.guess:
                guessed[jet] = derivative(guessed[jet.shifted(order=-1)]) if jet.order else system.guess[jet.name]
        self.guessed, self.guess = list(guessed), writer.block(guessed.values())

        powers = positive_bases(system.all_residuals, system.all_profiles)
        self.powers = [name for name, _, _ in powers]
        self.roots = writer.block(part for _, *parts in powers for part in parts)

    def _slopes(self, residuals: Iterable[tuple[int, Terms]]) -> Slopes:
        found = {
            row: sorted(partials(terms, self.system.eta).items(), key=lambda slope: self.columns[slope[0]])
            for row, terms in residuals
        }
        block = self.writer.block(slope for slopes in found.values() for _, slope in slopes)
        texts = iter(block.texts)
        return Slopes(block, {row: [(jet, next(texts)) for jet, _ in slopes] for row, slopes in found.items()})


def _solved(group: Group, rows: Sequence[list[str]]) -> Solved:
    *matrix, right = rows
    leading, value = matrix[0][0], right[0]
    if leading != "1":
        value = f"({value})" if is_sum(value) else value
        value += "/" + (leading if leading.replace(".", "").isidentifier() else f"({leading})")
    constant = not any(jets_in(monomial) for terms in (*group.matrix[0], group.right[0]) for monomial in terms)
    return Solved(group, matrix, right, value, constant)
