"""The working that a referee asks for: each field and each term in the new variables, and the factor divided out."""

from sympy import Expr, Mul, S, Symbol, sign

from lnsgen.derivation.algebra.jets import jets_in, symbols_in
from lnsgen.derivation.algebra.terms import canonical, collect, tidied, total
from lnsgen.derivation.driver import transform
from lnsgen.derivation.printing import layout
from lnsgen.derivation.transformation.elimination import substitute_fully
from lnsgen.derivation.transformation.reduction import Reduction
from lnsgen.derivation.transformation.substitution import Substitution
from lnsgen.spec.problem import Problem
from lnsgen.spec.syntax.tree import ZERO, Name, Node, Product, Reciprocal, terms_in

FACTOR_NAMES = ("F", "S", "Q", "Factor")  # the first that the spec does not use


def show_working(problem: Problem) -> dict[str, list[layout.Sides]]:
    """Equalities under their headings. A problem that is entered in dimensionless form has none."""
    statement, system = problem.statement, transform(problem)
    if not statement.coordinates:
        return {}
    system = system.stated or system
    reduction = Reduction(scales := Substitution(statement))
    taken = {*problem.scope.declared, *statement.valued}
    letter = Name(next(name for name in FACTOR_NAMES if name not in taken or name == FACTOR_NAMES[-1]))

    def shown(expression: Expr) -> Node:
        # SymPy does not know the sign of a positive symbol's power if the exponent may be infinite.
        signs = {part: S.One for part in expression.atoms(sign) if _is_positive(part.args[0])}
        return layout.tree(reduction.plain(canonical(_with_sums(expression.xreplace(signs), reduction))), system)

    fields: list[layout.Sides] = [
        (Name(name), shown(_in_groups(scales(Name(name)), reduction, False))) for name in statement.substitution
    ]
    sections: dict[str, list[layout.Sides]] = {"The fields in the new variables": fields} if fields else {}
    for name, equation in statement.equations.items():
        terms = {
            term: _in_groups(scales(term), reduction)
            for side in equation.sides
            for term in terms_in(side)
            if term != ZERO
        }
        if name in system.identities:
            sections[f"Equation {name}, whose terms cancel"] = [(term, shown(each)) for term, each in terms.items()]
            continue
        factor = _factor(
            _in_groups(scales.residual(equation), reduction), system.residuals.get(name, S.Zero), reduction
        )
        rows: list[layout.Sides] = [(letter, shown(factor))]
        rows += [(Product((Reciprocal(letter), term)), shown(each / factor)) for term, each in terms.items()]
        sections[f"Equation {name}, which is divided by {letter.name}"] = rows
    return sections


def _is_positive(product: Expr) -> bool:
    return all(factor.as_base_exp()[0].is_positive for factor in Mul.make_args(product))


def _in_groups(expression: Expr, reduction: Reduction, groups: bool = True) -> Expr:
    """With the variables replaced by the coordinates and, if `groups`, a constant of each group by that group."""
    variables = reduction.scales.variables
    solved = {s: known for s, known in reduction.solved.solutions.items() if groups or s in variables}
    return substitute_fully(expression, solved)


def _with_sums(expression: Expr, reduction: Reduction) -> Expr:
    """With each positive sum, which the derivation holds as one symbol, written as the spec has it."""
    wholes = reduction.scales.wholes
    while present := {whole: _in_groups(wholes[whole], reduction) for whole in symbols_in(expression) & wholes.keys()}:
        if all(whole == meaning or whole in symbols_in(meaning) for whole, meaning in present.items()):
            return expression.xreplace(wholes)
        expression = expression.xreplace(present)
    return expression


def _factor(stated: Expr, derived: Expr, reduction: Reduction) -> Expr:
    """The ratio of the two residuals' coefficients of their simplest common term."""
    theirs = {reduction.plain(monomial): c for monomial, c in collect(stated).items()}
    ours = collect(derived)
    common = [monomial for monomial in ours if monomial in theirs and jets_in(monomial)]
    if not common:
        return S.One
    monomial = min(common, key=lambda each: (ours[each].count_ops(), theirs[each].count_ops(), str(each)))
    own = ours[monomial].xreplace({s: reduction.scales.name(s.name) for s in ours[monomial].atoms(Symbol)})
    factor = total(tidied({S.One: theirs[monomial] / own}))
    return -factor if factor.could_extract_minus_sign() else factor
