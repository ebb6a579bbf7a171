"""From the model's variables to the likelihood's parameters, and back for gradients."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from scipy import sparse

from edgewise.model.likelihood import Parameters
from edgewise.model.links import LINKS
from edgewise.model.part import Terms, Values

RATES = ("false_positive_rate", "false_negative_rate")


class Predictors:
    """The parameters as one linear map of the linked variables, which lie end to end in a vector.

    Attributes
    ----------
    places
        The slice of the vector that each variable takes.
    links
        For each link, the elements of the vector that enter by it.
    matrix
        From those elements, linked and end to end, to the `Parameters`, flattened and end to end.
    """

    def __init__(self, terms: Terms, shapes: Mapping[str, tuple[int, ...]]) -> None:
        count, kinds = terms.layout.experiment_count, terms.kinds
        self.shapes = {**dict.fromkeys(RATES, (count,)), **shapes}
        ends = np.cumsum([int(np.prod(shape)) for shape in self.shapes.values()])
        self.places = dict(zip(self.shapes, map(slice, [0, *ends], ends), strict=False))
        self.size = int(ends[-1])
        learned = [term for term in terms.prior_terms if term.variable is not None]
        self._shapes = [(count + len(terms.echo_terms),), (count, len(kinds)), (len(learned), len(kinds))]
        self._shapes.append((len(terms.detection_terms),))
        self._bounds = np.cumsum([0, *map(np.prod, self._shapes)])
        background, signal, prior, detection = self.split(np.arange(self._bounds[-1]))

        def chosen(term: Any) -> list[bool]:
            return [not term.kinds or kind in term.kinds for kind in kinds]

        uses = [(term, background[count + index]) for index, (term, *_) in enumerate(terms.echo_terms)]
        uses += [(term, signal[experiments][:, chosen(term)]) for term, experiments in terms.visibility_terms]
        uses += [(term, prior[index, chosen(term)]) for index, term in enumerate(learned)]
        uses += [(term, detection[index]) for index, term in enumerate(terms.detection_terms)]
        entries: list[tuple[Any, ...]] = [
            (LINKS["log rate"], np.arange(count), background[:count]),
            (LINKS["log rate of none"], count + np.arange(count)[:, None], signal),
        ]
        entries += [(term.link, self.places[str(term.variable)].start + term.element, rows) for term, rows in uses]

        order = list(dict.fromkeys(link for link, *_ in entries))
        codes = [
            np.broadcast_to(order.index(link) * self.size + at, np.shape(rows)).ravel() for link, at, rows in entries
        ]
        used, column = np.unique(np.concatenate(codes), return_inverse=True)
        row = np.concatenate([np.ravel(rows) for *_, rows in entries])
        self.matrix = sparse.csr_array((np.ones(len(row)), (row, column)), (self._bounds[-1], len(used)))
        self._transposed, (kind, self._element) = self.matrix.T.tocsr(), np.divmod(used, self.size)
        self.links = {order[index]: self._element[kind == index] for index in np.unique(kind)}

    def split(self, flat: Any) -> Parameters:
        """The parameters, from their flattened form."""
        bounds = zip(self._bounds, self._bounds[1:], self._shapes, strict=False)
        return Parameters(*(flat[low:high].reshape(shape) for low, high, shape in bounds))

    def pack(self, values: Values) -> np.ndarray:
        """The variables, end to end."""
        return np.concatenate([np.broadcast_to(values[name], shape).ravel() for name, shape in self.shapes.items()])

    def unpack(self, vector: np.ndarray) -> dict[str, np.ndarray]:
        return {name: vector[self.places[name]].reshape(shape) for name, shape in self.shapes.items()}

    def parameters(self, vector: np.ndarray) -> Parameters:
        return self.split(
            self.matrix @ np.concatenate([link.function(vector[at], np) for link, at in self.links.items()])
        )

    def pull_back(self, vector: np.ndarray, gradient: Parameters) -> np.ndarray:
        """The gradient with respect to the variables."""
        slope = np.concatenate([link.slope(vector[at]) for link, at in self.links.items()])
        linked = self._transposed @ np.concatenate([part.ravel() for part in gradient])
        return np.bincount(self._element, slope * linked, self.size)
