"""The constants that steer the search. They decide how long it takes; none enters an answer's stated error."""

from typing import NamedTuple

# Starts
SEEDS = (0.0, 1.0, -1.0)  # to try in turn; see `starting_profiles`
FAR_SEEDS = (4.0, -4.0, 16.0, -16.0)  # where no condition fixes the level of an unknown
LAYER = 8.0  # a half line's first length, in thicknesses of the starting profiles: exp(-8) is about `DECAYED`
THIN = 0.3  # the thickness of the second try; a thinner layer is less nonlinear
THICK = 4.0  # that of the last, for layers that suction does not hold to the wall
GUESS_LENGTHS = (1, 2, 4, 8, 16)  # in units of `LAYER`; a guess has its own thickness
SHORT_SHARES = (
    2**-4,
    2**-7,
    2**-11,
    2**-16,
    2**-22,
)  # of the domain, on one of which the highest derivatives outweigh all else
SHORT_DOMAIN = 2**-10  # on this length, or this share of a shorter one, `short_orientation` is taken
SURELY_SHORT = 2**-11  # at this share a resolved root is taken, whatever its orientation
WALKS = 3  # solutions at other values to continue from before giving up
NEIGHBOURS = 40  # other values at which to look for those

# Continuation
LINEAR_CONTRACTION = 0.02  # up to this, the equations are as good as linear over a step
SAFE_CONTRACTION = 0.25  # up to this, the Newton-Kantorovich theorem puts one root near the start
MOST_CONTRACTION = 0.5  # above this, Deuflhard's monotonicity test rejects a step
WILD_CONTRACTION = 0.75  # an iteration that was slower than this may have ended on any branch
LEAPT = float("inf")  # stands for the contraction factor of an iteration that is seen to have passed over a fold
SHRINK = 3.0  # divides a rejected step
SHORTEST_STEP = 1e-6  # of a path in the values; it places a fold to five digits
SHORTEST_LENGTHENING = 3e-3  # of a doubling of the domain; the place of a fold in the length is of no use
SHORTEST_IF_FORCED = 0.2  # the same where a layer stands at the edge: it moves with the cut, and shows no decay
SHORTEST_AT_CROSSING = 1e-11  # once a root of the other sign has shown; an imperfection e needs steps of about e^(2/3)
SAME_LENGTH = 1e-14  # lengths that differ by this share differ by rounding
MOST_STEPS = 400
CROSSING_STEP = 3e-4  # of the longest: a step so short may pass a point where two branches cross,
CROSSING_SLOPE = 10.0  # if it changes the solution by at most this many times that share
# The phase is that of the linearised equations' oscillation; see `oscillation_phase`. Resonances lie π apart.
SAFE_PHASE = 4.0  # the second resonance of y'' + k²y is at 3π/2 or beyond, whatever the conditions
PHASE_STEP = 2.0  # so a step passes at most one, which the determinant's sign shows

# The far field
DECAYED = 1e-3  # a remainder below this is that of a far field that has been reached
FORCED = 0.9  # one above this shows a layer at the edge, where the condition is met by force
FORCED_LENGTH = 30.0  # on shorter domains it may only show that the wall's layer is thick
FORCED_DOUBLINGS = 4  # after this many in a row the field is taken not to decay
LONGEST = 1e9  # in units of η; beyond this a tail sinks into the layer's rounding


class Tolerance(NamedTuple):
    """Relative errors of the outputs."""

    sought: float
    accepted: float  # where the first is out of reach

    @classmethod
    def of(cls, asked: float | None, sought: float, accepted: float) -> "Tolerance":
        """One that was asked for is met or refused; the defaults may fall back."""
        return cls(sought, accepted) if asked is None else cls(asked, asked)
