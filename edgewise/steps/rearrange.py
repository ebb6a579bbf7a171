"""One round of all the moves that change the modules."""

import numpy as np

from edgewise.model.design import Design
from edgewise.steps.chain import Values
from edgewise.steps.concentration import count_events
from edgewise.steps.conditional import Conditional
from edgewise.steps.guide import Guide
from edgewise.steps.modules import Modules, move_blocks
from edgewise.steps.redraw import Urns
from edgewise.steps.reports import Explanation
from edgewise.steps.split_merge import split_and_merge


def rearrange(
    design: Design,
    values: Values,
    priors: Values,
    given: Conditional,
    explanation: Explanation,
    guide: Guide,
    tuning: bool,
    rng: np.random.Generator,
) -> None:
    """Change the modules and the `explanation` in place. The sticky weights are summed out, so draw them afterwards."""
    weights = design.weights
    own, total = count_events(weights, explanation.events)
    evenness = 1 / values.get("sticky_variance", np.empty(0))
    urns = Urns(
        now=explanation,
        spare=Explanation._make(np.empty_like(array) for array in explanation),
        mass=own + evenness[weights.side] * weights.expected,
        side_mass=total + evenness * weights.side_size,
        side_size=weights.side_size,
        side=weights.side,
        causes=given.causes,
        silent=given.silent,
        artefact_odds=given.artefact_odds,
        belief=np.empty_like(given.belief),
        rough_odds=np.empty(len(explanation.events)),
    )
    modules = Modules(
        label=values["module"],
        density=values["module_density"],
        prior=priors["module_density"],
        sparse=given.sparse,
        concentration=float(values["module_concentration"]),
    )
    shared = design.coverage.by_node, given.silence, urns, rng
    move_blocks(modules, *guide.nodes(rng), given.pairs, design.adjacency, guide.node_hints, *shared)
    blocks = guide.blocks.draw(rng)
    worth = move_blocks(modules, *blocks, given.pairs, design.adjacency, guide.block_hints, *shared)
    if tuning:
        guide.blocks.remember(*blocks, worth)
    split_and_merge(modules, guide.anchors(rng), given.pairs, design.adjacency, guide.factor, guide.promise, *shared)
