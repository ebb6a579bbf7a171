"""`learn`: from a DataFrame to a network."""

import json
import warnings
from collections.abc import Hashable, Iterable, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, TypedDict, Unpack

import networkx as nx
import numpy as np
import pandas as pd

from edgewise.errors import InputError, InputWarning
from edgewise.graphical import association
from edgewise.graphical.climbing import TABU_STEPS, climb
from edgewise.graphical.compiled import UNTESTABLE
from edgewise.graphical.counts import MAX_GIVEN
from edgewise.graphical.dataset import Dataset, Types, encode
from edgewise.graphical.equivalence import Pattern, pattern_of, to_graph
from edgewise.graphical.independence import Tester, check_alpha, describe, make_tester, permutations_for, types_for
from edgewise.graphical.knowledge import (
    Arcs,
    Knowledge,
    gather_knowledge,
    sparse_edge_probability,
    split_interventions,
)
from edgewise.graphical.orders import search_orders
from edgewise.graphical.redundancy import find_copies, warn_of_redundancy
from edgewise.graphical.scoring import Sample, Scorer, make_scorer
from edgewise.graphical.separation import MAX_SUBSETS, parents_and_children, pc_stable
from edgewise.tables import listing

MAX_VARIABLES = 5000
MIN_ROWS = 5
MIN_COMPLETE = 0.8  # with a smaller share of complete rows, the default method is PC
COPY_PENALTY = 1e-3  # breaks ties, so that the first of some identical columns gets all their edges
MOST_CELLS = 10_000  # in a discrete family that a search considers, or as many as there are rows
MOST_LISTED = 10_000  # untestable pairs

_SCORED = {"score", "imaginary_rows", "max_parents", "prior", "edge_probability", "required", "forbidden", "tiers"}
_TESTED = {"test", "alpha", "max_given", "max_subsets", "required", "forbidden", "tiers"}
METHODS = {  # and the options that each takes, beside `types`, `ranks` and `random_seed`
    "order": _SCORED | {"interventions", "effort"},
    "hc": _SCORED | {"interventions"},
    "tabu": _SCORED | {"interventions"},
    "mmhc": _SCORED | _TESTED,
    "pc": _TESTED,
    "relevance": {"test", "alpha", "forbidden"},
    "ggm": {"alpha", "forbidden", "max_given"},
}


class Options(TypedDict, total=False):
    """The options of `learn`, which describes them."""

    types: Types
    ranks: bool
    score: str | None
    imaginary_rows: float | None
    max_parents: int | None
    effort: float | None
    test: str | None
    alpha: float | None
    max_given: int | None
    max_subsets: int | None
    required: Arcs | None
    forbidden: Arcs | None
    tiers: Sequence[Iterable[Hashable]] | None
    prior: pd.DataFrame | None
    edge_probability: float | None
    interventions: Any


@dataclass(frozen=True, eq=False)
class Task:
    """Checked data, knowledge and settings: all that a learner needs."""

    method: str
    dataset: Dataset
    knowledge: Knowledge
    settings: dict[str, Any]

    def take(self, rows: np.ndarray) -> "Task":
        intervened = {variable: where[rows] for variable, where in self.knowledge.intervened.items()}
        return replace(self, dataset=self.dataset.take(rows), knowledge=replace(self.knowledge, intervened=intervened))

    def scorer(self, sample: Sample | None = None) -> Scorer:
        limits: dict[str, Any] = {
            name: self.settings[name] for name in ("imaginary_rows", "max_parents") if name in self.settings
        }
        limits["most_cells"] = float(max(MOST_CELLS, self.dataset.rows))
        scorer = make_scorer(self.dataset, self.knowledge, self.settings["score"], sample=sample, **limits)
        copies = list(find_copies(self.dataset, scorer.sample))
        scorer.log_prior[copies] -= COPY_PENALTY
        scorer.log_prior[:, copies] -= COPY_PENALTY
        return scorer


@dataclass(eq=False)
class Learned:
    """What a learner found, over the dataset's positions."""

    pattern: Pattern
    sample: Sample | None = None
    tester: Tester | None = None
    marginal: np.ndarray | None = None
    edges: pd.DataFrame | None = None  # a, b and what the method knows of each edge
    facts: dict[str, float] = field(default_factory=dict)


def learn(
    data: pd.DataFrame, method: str | None = None, *, random_seed: int | None = None, **options: Unpack[Options]
) -> nx.Graph:
    """Learn a network over the columns of `data`.

    The result does not depend on the order of the columns, and is the same on every run: no seed means the seed 0.

    Parameters
    ----------
    method
        For a Bayesian network: "order" (a search over orders of the variables), "hc" (hill climbing), "tabu", "mmhc"
        or "pc" (PC-stable). For an undirected one: "relevance" (marginal dependence) or "ggm" (partial correlation
        by shrinkage). The default is "order", or "pc" if more than a fifth of the rows have a missing value.
    types
        Overrides the inferred column types: see `column_types`.
    ranks
        Replace continuous columns by the normal scores of their ranks, for skewed data.
    score, imaginary_rows, max_parents
        "bic", "bdeu" or "bge"; BDeu's imaginary sample size (1); the most parents of a variable (24, or for
        continuous data a fifth of the rows if that is less). The default
        score is "bic", and for the order search on discrete data "bdeu".
    effort
        Multiplies the length of the order search.
    test, alpha
        The test (see `independence_test`) and its level (0.05). For "relevance" and "ggm", `alpha` is the false
        discovery rate.
    max_given, max_subsets
        The largest conditioning set (24), and the most sets of each size tried for one end of an edge (30, halved for
        each variable past the second). For "ggm", `max_given` is 6, and 0 leaves edges unconfirmed.
    required, forbidden
        Arcs as (parent, child). Forbid both directions to rule out an edge.
    tiers
        Groups of variables, earliest first. No arc points into an earlier tier.
    prior
        The prior probability of some edges, in columns `a`, `b` and `probability`, such as a fit's `edges`.
    edge_probability
        The prior probability of every other edge. The order search, and any search with a `prior`, expects two
        neighbours for each variable. The other methods make all networks equally likely.
    interventions
        Which variable was set from outside in which row: a column's name or values, which name the targets, or a
        mapping from variables to row masks.

    Returns
    -------
    graph
        A `DiGraph` in which an edge whose direction stays open is both arcs, with `directed` False. "relevance" and
        "ggm" return a `Graph`. Nodes have their `type`. It can go into `Evidence.from_graphs` as one experiment.

    Examples
    --------
    >>> rng = np.random.default_rng(0)
    >>> a, b = rng.normal(size=(2, 500))
    >>> graph = learn(pd.DataFrame({"a": a, "b": b, "c": a + b + rng.normal(size=500)}))
    >>> sorted(graph.edges)
    [('a', 'c'), ('b', 'c')]
    """
    task = prepare(data, method, options)
    learned = run(task, np.random.default_rng(random_seed or 0))
    dataset = task.dataset
    warn_of_redundancy(dataset, learned.sample)
    graph = to_graph(learned.pattern, dataset.names)
    if task.method in ("relevance", "ggm"):
        graph = nx.Graph(graph)
    nx.set_node_attributes(graph, dict(zip(dataset.names, dataset.types, strict=True)), "type")
    graph.graph.update(tested="nodes", method=task.method, rows=dataset.rows)
    if "score" in METHODS[task.method]:
        graph.graph["score"] = task.settings["score"]
    graph.graph.update(learned.facts)
    if (unconfirmed := learned.facts.get("unconfirmed", 0)) > graph.number_of_edges():
        warnings.warn(
            f"{unconfirmed:,} more pairs stand out by shrinkage, but {dataset.rows} rows cannot show that they are "
            "direct. To list them as well, set max_given (--max-given) to 0.",
            InputWarning,
            stacklevel=2,
        )
    if learned.tester is not None and learned.marginal is not None:
        graph.graph["test"] = learned.tester.name
        _record_untestable(graph, dataset, learned.tester, learned.marginal)
    for edge in () if learned.edges is None else learned.edges.to_dict("records"):
        ends = dataset.names[edge.pop("a")], dataset.names[edge.pop("b")]
        for arc in (ends, ends[::-1]):
            if graph.has_edge(*arc):
                graph.edges[arc].update(edge)
    return graph


def prepare(data: pd.DataFrame, method: str | None, options: Options) -> Task:
    if unknown := set(options) - set(Options.__annotations__):
        raise TypeError(f"Unknown option {listing(sorted(unknown))}.")
    if method is not None and method not in METHODS:
        raise InputError(f"{method!r} is not a method. Choose from {listing(list(METHODS))}.")
    settings: dict[str, Any] = {name: value for name, value in options.items() if value is not None}
    if getattr(data, "ndim", 0) == 2 and data.shape[1] > MAX_VARIABLES:
        raise InputError(
            f"There are {data.shape[1]:,} columns, and a network may have {MAX_VARIABLES:,} variables. "
            "Select some first, for example with a Markov blanket."
        )
    data, interventions = split_interventions(data, settings.get("interventions"))
    types = types_for(settings.get("test"), settings.pop("types", None))
    is_numeric = method == "ggm" or settings.get("score") == "bge" or settings.get("ranks")
    dataset = encode(data, "continuous" if types is None and is_numeric else types)
    if settings.pop("ranks", False):
        dataset = dataset.normal_scores()
    if len(dataset.names) < 2:
        raise InputError(f"A network needs two variables, and there is only {listing(dataset.names)}.")
    missing = dataset.missing
    missing[dataset.constant] = False
    complete = ~missing.any(axis=0)
    if method is None:
        needs_score = bool(set(settings) - METHODS["pc"])
        method = "order" if needs_score or complete.mean() >= MIN_COMPLETE else "pc"
    if stray := sorted(set(settings) - METHODS[method]):
        takers = [other for other, taken in METHODS.items() if taken.issuperset(stray)]
        advice = f" Choose a method that does: {listing(takers)}." if takers else ""
        raise InputError(f"The method {method!r} does not take {listing(stray)}.{advice}")
    check_alpha(settings.setdefault("alpha", 0.05))
    for name, least in (("effort", 0), ("max_given", 0), ("max_subsets", 1)):
        if not settings.get(name, least) >= least:
            raise InputError(f"{name} must be at least {least}, not {settings[name]}.")

    settings.setdefault("score", "bdeu" if method == "order" and dataset.is_discrete else "bic")
    if method == "order" or "prior" in settings:
        settings.setdefault("edge_probability", sparse_edge_probability(len(dataset.names)))
    known = {name: settings.pop(name) for name in _SCORED & _TESTED | {"prior", "edge_probability"} if name in settings}
    settings.pop("interventions", None)
    targets = dataset.positions(interventions, "intervened on").tolist()
    intervened = dict(sorted(zip(targets, interventions.values(), strict=True)))
    task = Task(method, dataset, gather_knowledge(dataset, intervened=intervened, **known), settings)
    if method in ("pc", "relevance"):
        return task
    if complete.sum() < MIN_ROWS:
        raise InputError(
            f"{complete.sum()} complete rows are too few for the method {method!r}, which needs {MIN_ROWS}. "
            "The methods 'pc' and 'relevance' use the rows that each test has."
        )
    if complete.all():
        return task
    gappy = listing([dataset.names[v] for v in np.argsort(-missing.sum(axis=1), kind="stable") if missing[v].any()], 3)
    warnings.warn(
        f"Using the {complete.sum():,} complete rows of {len(complete):,}. Values are missing in {gappy}. "
        "The methods 'pc' and 'relevance' use the rows that each test has.",
        InputWarning,
        stacklevel=3,
    )
    return task.take(complete)


def run(task: Task, rng: np.random.Generator) -> Learned:
    dataset, knowledge, settings = task.dataset, task.knowledge, task.settings
    size, alpha = len(dataset.names), settings["alpha"]
    allowed = ~(knowledge.forbidden | knowledge.forbidden.T)
    if task.method == "ggm":
        association.check_numbers(dataset)
        tester = make_tester(dataset, "cor")
        given = settings.get("max_given", association.CONFIRMING)
        found, intensity, unconfirmed = association.gaussian_model_edges(dataset, tester, allowed, alpha, given)
        pattern = Pattern(size, found[["a", "b"]].to_numpy().tolist())
        return Learned(pattern, tester.sample, edges=found, facts={"shrinkage": intensity, "unconfirmed": unconfirmed})
    if "test" not in METHODS[task.method]:
        scorer = task.scorer()
        return Learned(_pattern(task, search(task, scorer, rng)), scorer.sample)

    level = alpha / size if task.method == "relevance" else alpha
    seed = int(rng.integers(2**32))
    tester = make_tester(
        dataset,
        settings.get("test"),
        level=alpha if task.method != "relevance" else 1.0,
        permutations=permutations_for(level),
        random_seed=seed,
    )
    marginal = tester.marginal_verdicts(size)
    limits = settings.get("max_given", MAX_GIVEN), settings.get("max_subsets", MAX_SUBSETS)
    edges = None
    if task.method == "relevance":
        edges = association.relevance_edges(tester, marginal, allowed, alpha)
        pattern = Pattern(size, edges[["a", "b"]].to_numpy().tolist())
    elif task.method == "pc":
        pattern = pc_stable(tester, marginal, knowledge, alpha, *limits)
        if dataset.missing.any():
            a, b = np.array([edge[:2] for edge in pattern.edges()], dtype=np.int64).reshape(-1, 2).T
            edges = pd.DataFrame({"a": a, "b": b, "rows": describe(tester.run(a, b))["rows"]})
    else:
        skeleton = parents_and_children(tester, marginal, alpha, *limits)
        scorer = task.scorer(tester.sample)
        scorer.log_prior[~(skeleton | knowledge.required)] = -np.inf
        pattern = _pattern(task, climb(scorer))
    return Learned(pattern, tester.sample, tester, marginal, edges)


def search(task: Task, scorer: Scorer, rng: np.random.Generator) -> np.ndarray:
    """The arcs (child by parent) of the best network that a score-based method finds."""
    if task.method == "order":
        return search_orders(scorer, rng, task.settings.get("effort", 1.0))
    return climb(scorer, TABU_STEPS if task.method == "tabu" else 0)


def _pattern(task: Task, arcs: np.ndarray) -> Pattern:
    for child, _ in np.argwhere(task.knowledge.required & ~arcs):
        raise InputError(f"{task.dataset.names[child]!r} has too many required parents for {task.dataset.rows} rows.")
    return pattern_of(arcs, task.knowledge)


def _record_untestable(graph: nx.Graph, dataset: Dataset, tester: Tester, marginal: np.ndarray) -> None:
    """Kept as JSON text, since NetworkX writes only plain attributes to files."""
    varying = ~dataset.constant
    a, b = np.nonzero(np.triu(marginal == UNTESTABLE) & varying & varying[:, None])
    if a.size:
        rows = describe(tester.run(a[:MOST_LISTED], b[:MOST_LISTED]))["rows"].tolist()
        pairs = [(str(dataset.names[i]), str(dataset.names[j]), n) for i, j, n in zip(a, b, rows, strict=False)]
        graph.graph["untestable"] = json.dumps(pairs)
        shown = listing([f"{first} and {second} ({n} rows)" for first, second, n in pairs[:3]])
        message = f"Untestable for lack of rows, so neither joined nor shown independent: {shown} ({a.size:,} in all)."
        warnings.warn(message, InputWarning, stacklevel=3)


def untestable_pairs(graph: nx.Graph) -> pd.DataFrame:
    """The first 10,000 pairs that a test-based method had too few `rows` to test. They have no edge."""
    return pd.DataFrame(json.loads(graph.graph.get("untestable", "[]")), columns=["a", "b", "rows"])


def edge_table(graph: nx.Graph) -> pd.DataFrame:
    """A row for each edge of a learned network: `a`, `b`, whether it is `directed` from a to b, and its attributes."""
    position = {node: index for index, node in enumerate(graph)}
    rows = [
        {"a": a, "b": b, **attributes, "directed": not graph.has_edge(b, a)}
        for a, b, attributes in graph.edges(data=True)
        if not graph.has_edge(b, a) or position[a] < position[b]
    ]
    return pd.DataFrame(
        rows, columns=list(dict.fromkeys(["a", "b", "directed", *(key for row in rows for key in row)]))
    )
