"""Which of many states on one grid the judge must hear, since it costs more than a member of a batch does.

Each of the judge's checks either cannot apply to the kernel, or has a first test that is made here for all at once.
"""

import math
from collections.abc import Mapping
from typing import Any

import numpy as np

from lnsgen.numerics.certify.arguments import arguments_of, evaluate_argument, features_across, narrowing_arguments
from lnsgen.numerics.certify.beyond import lacks_decay, may_turn
from lnsgen.numerics.certify.cut_tails import lost_tails
from lnsgen.numerics.certify.divergence import may_diverge
from lnsgen.numerics.certify.features import suspect_spans
from lnsgen.numerics.certify.rounding import may_lose_digits
from lnsgen.numerics.certify.surplus import slack_rows
from lnsgen.numerics.certify.zero import are_tiny
from lnsgen.numerics.grids.grid import Array, Grid
from lnsgen.numerics.kernel import BoundKernel


def need_hearing(base: BoundKernel, changes: Mapping[str, Array], grid: Grid, z: Array, eta_max: float | None) -> Array:
    """The states run by member, jet and point. `changes` has a value for each member, over the base's.

    Outputs near zero and the bases of fractional powers are the caller's to look at.
    """
    kernel, unbounded = base.kernel, math.isinf(base.domain[1]) and eta_max is None
    varies = any(each.across and changes.keys() & set(each.parameters) for each in arguments_of(kernel))
    limits = unbounded and any(at is not None and math.isinf(at) for at in base.probe_positions)
    subtracts = kernel.module.CANCELS or kernel.module.SUBTRACTS
    if varies or limits or subtracts or features_across(base) or slack_rows(kernel):
        return np.ones(len(z), bool)
    needed = np.asarray(are_tiny(kernel, z).any(axis=1))
    if not kernel.polynomial or kernel.module.COEFFICIENTS_CANCEL:
        needed |= may_lose_digits(kernel, kernel.bind({**base.values, **changes}).coefficients)
    if unbounded:
        needed |= may_turn(base, changes, grid, z[:, :, -1]) | may_diverge(base, changes, grid, z).any(axis=0)
        needed |= lacks_decay(base, changes, grid, z).any(axis=0) | lost_tails(base, changes, grid, z).any(axis=0)
    values: dict[str, Any] = {**base.values, **{name: column[:, None] for name, column in changes.items()}}
    for index, (kind, *_) in narrowing_arguments(kernel):
        rows = evaluate_argument(kernel, index, values, z.transpose(1, 0, 2), grid.eta) + np.zeros(grid.size)
        needed |= np.array([bool(suspect_spans(kind, row, 0.0)) for row in rows])
    return needed
