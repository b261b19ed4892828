"""The derivatives of a march's steps by its parameters: the tangent equations, on each step's own Jacobian."""

from collections.abc import Sequence

import numpy as np

from lnsgen.numerics.grids.grid import Array
from lnsgen.solvers.anderson import AndersonAcceleration
from lnsgen.solvers.marching.radau.evolution import Evolution
from lnsgen.solvers.marching.radau.stages import (
    ITERATIONS,
    MOST_COUPLED,
    Iteration,
    Stages,
    factorise_coupled,
    factorise_decoupled,
    flatten,
    stages_of,
)
from lnsgen.solvers.marching.radau.steps import Step
from lnsgen.solvers.sensitivity import STEP
from lnsgen.solvers.spectral.stacks import StackedKernel

ACCURACY = 1e-9  # of the iteration, relative to its first correction
QUICKLY_COUPLED = 100  # unknowns for each parameter, up to which one exact Jacobian is quicker than iterating


def differentiate_step(evolution: Evolution, step: Step, start: Array, names: Sequence[str]) -> Array:
    """The derivative of a step's states, with a layer for each parameter, from that of the state at its start."""
    system, scheme, z = step.system, step.scheme, step.states[1:]
    stages = stages_of(evolution, system, scheme, step.interval)
    stages.set_rates(z.copy(), step.states[0])
    partials = stages.linearise(z)[1]
    exact = scheme.stages * system.size <= min(MOST_COUPLED, MOST_COUPLED / 4 + QUICKLY_COUPLED * len(names))
    correct = factorise_coupled(stages, partials) if exact else factorise_decoupled(stages, partials, step.weights)
    most, steady = 1 if exact else 3 * ITERATIONS, system.layout.steady
    layers = []
    for forcing, first in zip(_differentiate_residuals(stages, z, names), start[:, None], strict=True):
        change, acceleration, iteration = np.zeros_like(z), AndersonAcceleration(most), Iteration([])
        for _ in range(most):
            back = correct(forcing + stages.respond(partials, change, first))
            blended, size = acceleration.step(back.reshape(1, -1), (back * step.weights)[:, :steady].reshape(1, -1))
            change -= blended.reshape(z.shape)
            iteration.sizes.append(size.item())
            if iteration.error <= ACCURACY * iteration.sizes[0]:
                break
        stages.respond(partials, change, first)
        first = scheme.at_start(change) if step.interval.self_starting else first[None]
        layers.append(flatten(np.concatenate([first, change])))
    return np.stack(layers, axis=1)


def _differentiate_residuals(stages: Stages, z: Array, names: Sequence[str]) -> Array:
    """By each parameter in turn, with the states held: a complex step through one stack of them all."""
    count, values = len(z), dict(stages.values)
    values[stages.evolution.axis] = np.tile(values[stages.evolution.axis], len(names))
    for name, steps in zip(names, np.repeat(np.eye(len(names)), count, axis=1), strict=True):
        values[name] = values[name] + STEP * 1j * steps
    bound = StackedKernel(stages.system.kernel, values, count * len(names))
    residuals = stages.system.evaluate(bound, np.tile(flatten(z), (len(names), 1, 1)), partials=False)[0]
    return residuals.imag.reshape(len(names), count, *residuals.shape[1:]) / STEP
