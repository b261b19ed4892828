"""Finding a trunk and stations that serve a whole box, by carrying one solution out to its corners."""

from collections.abc import Mapping

import numpy as np
import torch

from lnsgen import progress
from lnsgen.errors import SolveError
from lnsgen.numerics.kernel import Array
from lnsgen.numerics.search.diagnosis import UNDECAYED
from lnsgen.numerics.search.settings import SHORTEST_STEP, SHRINK
from lnsgen.pinn.models.layer_network import LayerNetwork
from lnsgen.pinn.parametric.axes import Axis, Stations, positions
from lnsgen.pinn.parametric.box import Box
from lnsgen.pinn.parametric.layout import Layout, Work
from lnsgen.pinn.parametric.sample import ALLOWANCE, Lost, Sample
from lnsgen.pinn.recipes.scales import LEAST_SHARE, length_scales
from lnsgen.pinn.recipes.spacing import Spacing
from lnsgen.spec.wording import listed

ROUGH = 1e-3  # the accuracy at which a solution is a sure guide
GROWTH = 1.5  # of a step, after one that succeeded
LEAST_GROWTH = 2e-3  # of the box in one step, below which a fold or separation is taken to stop it


def survey(box: Box, axes: list[Axis], corners: Array, anchor: LayerNetwork, offset: float) -> Sample:
    """Rough solutions at mapped `corners`, from an anchor: the solution at the first of them, at the leading edge.

    A box about that point grows to the whole, and with it the span of ξ, in steps that Gauss-Newton follows with ease.
    """
    span = Axis(str(box.kernel.xi), *box.span) if box.span else None
    layout = _first_layout(box, anchor, Stations(span, 9) if span else Stations(), offset)
    eta = anchor.extent.eta(layout.lattice.distance)
    start = layout.fitted(anchor.all_outputs(torch.as_tensor(eta[:, None], device=layout.device)).T, ROUGH / 100)
    sample = Sample(layout, corners, start.expand(len(corners), layout.stations.count, -1, -1))
    reached, stride = 0.0, 1.0
    while reached < 1:
        progress.report("Carrying the solution across the range", reached)
        share, layout = min(reached + stride, 1.0), sample.layout
        if span and layout.stations.axis:
            axis = layout.stations.axis.stretched(float(span.position(np.array(2 * share - 1))))
            layout = layout.changed(layout.spacing, Stations(axis, layout.stations.count))
        try:
            points = positions(axes, corners + (share - 1) * (corners - corners[0]))
            sample = _resolved(Sample.trained(layout, points, sample.weights, ROUGH / 10))
            reached, stride = share, GROWTH * stride
        except Lost as lost:
            stride = (share - reached) / SHRINK
            if stride < max(reached, SHORTEST_STEP) * LEAST_GROWTH or layout.work.spent > ALLOWANCE / 2:
                station = {span.name: float(layout.stations.xi[-1])} if span else {}
                raise SolveError(out_of_reach(box.named(lost.point) | station)) from None
    return sample


def out_of_reach(place: Mapping[str, float]) -> str:
    return (
        f"The network cannot follow the solution to {listed(place)}. There may be a fold or separation there, or a "
        "front too sharp for one network. Choose a narrower range."
    )


def _resolved(sample: Sample) -> Sample:
    for _ in range(8):
        if (finer := sample.refined(ROUGH)) is None:
            break
        sample = finer
    if sample.residual > 10 * ROUGH or sample.remainder > UNDECAYED or sample.roughness > 100 * ROUGH:
        raise Lost(sample.points[sample.layout.remainders(sample.weights).argmax()])
    return sample


def _first_layout(box: Box, anchor: LayerNetwork, stations: Stations, offset: float) -> Layout:
    length = anchor.extent.length
    distance = np.append(0, length * np.geomspace(ROUGH / max(length, 10), 1, 400))
    series = anchor.series(distance, 6).numpy(force=True)
    scales = length_scales(series / (np.abs(series[0]).max(axis=0) + LEAST_SHARE), length)
    return Layout(box, Spacing.graded(distance, scales, length, 2.0), stations, offset, anchor.weights.device, Work())
