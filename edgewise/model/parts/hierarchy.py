"""Small experiments borrow strength from the others of their method."""

import numpy as np

from edgewise.model.layout import Layout
from edgewise.model.part import Events, Part, Weights

MOST_EVENTS = 10.0  # that one experiment lends, and that one borrows


class Hierarchy(Part):
    """The prior of an experiment's rates leans towards the share of true events in the others of its method."""

    def estimate(self, layout: Layout, events: Events | None, previous: Weights) -> Weights:
        if events is None:
            return previous
        method = layout.evidence.experiments["method"].factorize()[0]
        own = np.array([layout.experiment_totals(events.true), layout.experiment_totals(events.false)])
        own *= MOST_EVENTS / (MOST_EVENTS + own.sum(axis=0))
        lent = np.array([np.bincount(method, counts)[method] for counts in own]) - own
        true, false = lent * MOST_EVENTS / (MOST_EVENTS + lent.sum(axis=0))
        return Weights(true_prior=true, false_prior=false)
