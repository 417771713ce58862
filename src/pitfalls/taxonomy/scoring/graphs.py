"""Process scoring: an answer's causal graph against the true one (OpenRCA 2.0, arXiv 2606.27154).

The importers read both graphs from JSON here, passing over any member of the wrong type. `score_process` then gives
such runs their score, and `pitfalls process` its figures.
"""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

from pitfalls.taxonomy.diagnosis import Answer, CausalGraph, Fault, Metric, Truth
from pitfalls.taxonomy.errors import PitfallsError

Edge = tuple[str, str]  # (cause, effect)

LINK = "->"  # joins the two ends of a network fault in a true fault's component
_LOAD_GENERATORS = frozenset({"loadgenerator", "locust", "wrk2", "dsbwrk2", "k6"})
# The benchmark counts the first two as one kind. The others are its earlier names, with today's.
_SAME_KIND = {
    "pod_unavailable": "pod_failure",
    "network_bandwidth_limit": "network_bandwidth_throttled",
    "http_payload_modified": "http_response_body_corrupted",
    "http_response_status_modified": "http_wrong_status_code",
    "cpu_stress": "container_cpu_saturated",
    "mem_stress": "container_memory_saturated",
    "jvm_thread_cpu_stress": "process_cpu_saturated",
    "jvm_heap_stress": "jvm_heap_exhausted",
    "jvm_gc_pressure": "jvm_gc_thrashing",
    "jvm_method_exception": "application_exception",
    "jvm_method_latency": "application_method_slow",
    "jvm_method_mutated": "wrong_return_value",
    "jvm_jdbc_exception": "database_call_failed",
    "jvm_jdbc_latency": "database_call_slow",
    "dns_resolution_failed": "dns_lookup_failed",
    "dns_resolution_wrong": "dns_returned_wrong_address",
}


@dataclass(frozen=True, slots=True)
class ServiceGraph:
    """A graph as it is compared: services by their plain names, with no self-loops and no load generators."""

    roots: frozenset[str]  # the services that are named as root causes
    nodes: frozenset[str]  # all services in the graph
    edges: frozenset[Edge]
    alarms: frozenset[str] = frozenset()  # where the fault was noticed; only the truth has these


@dataclass(frozen=True, slots=True, kw_only=True)
class ProcessScore:
    """One case's figures. The first four need the true fault kinds, and are None without them."""

    exact_match: bool | None  # the answer has every true (service, fault kind) pair, and no other
    precision: float | None  # this and the next two are over those pairs
    recall: float | None
    f1: float | None
    service_f1: float  # as f1, whatever the kind
    any_service: bool  # some root cause's service is right
    path_reachable: bool  # the answer's own edges lead from a rightly named service to an alarm
    path_verified: bool  # true edges among them do
    node_f1: float  # over the services of the two graphs
    edge_f1: float  # over their edges

    @property
    def ungrounded(self) -> bool:
        """The answer names a right service, and shows no path from it to an alarm."""
        return self.any_service and not self.path_reachable


class _GivenCause(NamedTuple):
    service: str
    kind: str  # of fault; empty when kinds are left out of the comparison


class _TrueCause(NamedTuple):
    services: frozenset[str]  # naming any one is right; a network fault has two
    kind: str


def graph_truth(graph: Mapping[str, object], fault_kinds: Sequence[str] = ()) -> Truth:
    """The truth that a `causal_graph.json` object holds.

    Fault kinds are optional. They come from `fault_kinds` (one for each root cause, or one for all), from a root
    cause's own `fault_kind`, or from a list `"faults": [{"service", "fault_kind", "target_service"}]`, in which
    `target_service` is the other end of a network fault.
    """
    faults = _faults_in(graph.get("faults"), both_ends=True)
    if not faults:
        faults = _faults_in(graph.get("root_causes"), both_ends=True)
    if not faults:
        raise PitfallsError('The causal graph names no root cause. It needs "root_causes": [{"component": ...}].')
    if fault_kinds:
        faults = _with_kinds(faults, fault_kinds)

    services = _services_in(graph)
    causal_graph = CausalGraph(
        nodes=_components_in(graph.get("nodes")),
        edges=_edges_in(graph.get("edges")),
        alarms=_components_in(graph.get("alarm_nodes")),
        services=tuple(services.items()),
    )
    distinct_faults = dict.fromkeys(_at_services(faults, services))
    return Truth(faults=tuple(distinct_faults), metric=Metric.GRAPH, graph=causal_graph)


def graph_answer(value: Mapping[str, object]) -> Answer:
    """The diagnosis in an answer that lists `root_causes`, with `propagation` or, as the truth does, `edges`."""
    services = _services_in(value)
    faults = _faults_in(value.get("root_causes"))
    edges = []
    for cause, effect in _edges_in(value.get("propagation") or value.get("edges")):
        edges.append((services.get(cause, cause), services.get(effect, effect)))
    return Answer(faults=tuple(_at_services(faults, services)), edges=tuple(edges))


def score_process(answer: Answer, truth: Truth) -> ProcessScore:
    """Follows the paper's definitions: a path starts at a right service of any kind, and edges have a direction."""
    given, true = service_graphs(answer, truth)
    services = _services(truth)
    given_causes = _given_causes(answer, services)
    true_causes = {_TrueCause(_ends(fault, services), _plain_kind(fault.reason)) for fault in truth.faults}
    matched = _count_matches(given_causes, true_causes)
    kinds_known = all(fault.reason for fault in truth.faults)

    right_roots = given.roots & true.roots
    reached = reached_from(right_roots, given.edges)
    reached_by_true_edges = reached_from(right_roots, given.edges & true.edges)
    return ProcessScore(
        exact_match=matched == len(given_causes) == len(true_causes) if kinds_known else None,
        precision=matched / max(1, len(given_causes)) if kinds_known else None,
        recall=matched / max(1, len(true_causes)) if kinds_known else None,
        f1=_f1(matched, len(given_causes), len(true_causes)) if kinds_known else None,
        service_f1=_f1_whatever_the_kind(given_causes, true_causes),
        any_service=bool(right_roots),
        path_reachable=bool(reached & true.alarms),
        path_verified=bool(reached_by_true_edges & true.alarms),
        node_f1=_f1_of_sets(given.nodes, true.nodes) if answer else 0.0,
        edge_f1=_f1_of_sets(given.edges, true.edges) if answer else 0.0,
    )


def service_graphs(answer: Answer, truth: Truth) -> tuple[ServiceGraph, ServiceGraph]:
    """The answer's graph and the true one, ready to compare."""
    services = _services(truth)
    return _given_graph(answer, services), _true_graph(truth, services)


def plain_name(service: str) -> str:
    """The name by which services are compared, so that `ts-Order_service` and `orderservice` are one."""
    name = service.strip().lower().removeprefix("ts-")
    return name.replace("-", "").replace("_", "")


def is_load_generator(service: str) -> bool:
    """It stands for the users, and is no part of a graph."""
    return plain_name(service) in _LOAD_GENERATORS


def reached_from(starts: Iterable[str], edges: Iterable[Edge]) -> set[str]:
    """The starts, and every service that the edges lead to from them."""
    effects = defaultdict(set)
    for cause, effect in edges:
        effects[cause].add(effect)
    reached = set(starts)
    waiting = list(reached)
    while waiting:
        new = effects[waiting.pop()] - reached
        reached |= new
        waiting += new
    return reached


def _with_kinds(faults: list[Fault], kinds: Sequence[str]) -> list[Fault]:
    if len(kinds) == 1:
        return [replace(fault, reason=kinds[0]) for fault in faults]
    if len(kinds) != len(faults):
        raise PitfallsError(f"{len(kinds)} fault kinds do not fit a graph with {len(faults)} root causes.")
    return [replace(fault, reason=kind) for fault, kind in zip(faults, kinds, strict=True)]


def _at_services(faults: list[Fault], services: Mapping[str, str]) -> list[Fault]:
    """The faults, each with its component's service in place of the component."""
    return [replace(fault, component=services.get(fault.component, fault.component)) for fault in faults]


def _faults_in(value: object, *, both_ends: bool = False) -> list[Fault]:
    """From a list of names or objects. `both_ends` keeps the other end of a network fault."""
    faults = []
    for node in _items(value):
        component = node if isinstance(node, str) else _text(node, "service", "component")
        if not component:
            continue
        other_end = _text(node, "target_service")
        if both_ends and other_end:
            component = f"{component}{LINK}{other_end}"
        faults.append(Fault(component=component, reason=_text(node, "fault_kind")))
    return faults


def _components_in(value: object) -> tuple[str, ...]:
    return tuple(fault.component for fault in _faults_in(value))


def _edges_in(value: object) -> tuple[Edge, ...]:
    edges = []
    for edge in _items(value):
        cause = _text(edge, "from", "source")
        effect = _text(edge, "to", "target")
        if cause and effect:
            edges.append((cause, effect))
    return tuple(edges)


def _services_in(graph: Mapping[str, object]) -> dict[str, str]:
    mapping = graph.get("component_to_service")
    if not isinstance(mapping, dict):
        return {}
    return {component: service for component, service in mapping.items() if isinstance(service, str)}


def _items(value: object) -> list[object]:
    return value if isinstance(value, list) else []


def _text(node: object, *keys: str) -> str:
    """The text under the first of these keys that has any; empty if none has, or `node` is no object."""
    if not isinstance(node, dict):
        return ""
    for key in keys:
        value = node.get(key)
        if value and isinstance(value, str):
            return value
    return ""


def _given_graph(answer: Answer, services: Mapping[str, str]) -> ServiceGraph:
    roots = _service_names([fault.component for fault in answer.faults], services)
    edges = _service_edges(answer.edges, services)
    return ServiceGraph(roots=roots, nodes=roots.union(*edges), edges=edges)


def _true_graph(truth: Truth, services: Mapping[str, str]) -> ServiceGraph:
    graph = truth.graph or CausalGraph()
    roots: frozenset[str] = frozenset()
    for fault in truth.faults:
        roots |= _ends(fault, services)
    edges = _service_edges(graph.edges, services)
    nodes = _service_names(graph.nodes, services).union(*edges)
    return ServiceGraph(roots=roots, nodes=nodes or roots, edges=edges, alarms=_service_names(graph.alarms, services))


def _given_causes(answer: Answer, services: Mapping[str, str]) -> set[_GivenCause]:
    causes = set()
    for fault in answer.faults:
        if service := _service_name(fault.component, services):
            causes.add(_GivenCause(service, _plain_kind(fault.reason)))
    return causes


def _services(truth: Truth) -> dict[str, str]:
    """The service of each component that is not a service itself."""
    return dict(truth.graph.services) if truth.graph else {}


def _service_name(component: str, services: Mapping[str, str]) -> str:
    """The plain name of the component's service; empty for a load generator."""
    service = services.get(component, component)
    name = plain_name(service.removeprefix("service|"))
    return "" if name in _LOAD_GENERATORS else name


def _service_names(components: Iterable[str], services: Mapping[str, str]) -> frozenset[str]:
    return frozenset(_service_name(component, services) for component in components) - {""}


def _service_edges(edges: Iterable[Edge], services: Mapping[str, str]) -> frozenset[Edge]:
    between_services = set()
    for cause, effect in edges:
        source = _service_name(cause, services)
        target = _service_name(effect, services)
        if source and target and source != target:
            between_services.add((source, target))
    return frozenset(between_services)


def _ends(fault: Fault, services: Mapping[str, str]) -> frozenset[str]:
    """The service of a true fault, or the two that a network fault lies between."""
    return _service_names(fault.component.split(LINK), services)


def _plain_kind(reason: str) -> str:
    words = reason.lower().replace("-", " ").split()
    kind = "_".join(words)
    return plain_name(_SAME_KIND.get(kind, kind))


def _count_matches(given: set[_GivenCause], true: set[_TrueCause]) -> int:
    """The size of the largest one-to-one matching, by augmenting paths (Kuhn's algorithm)."""
    matched_to: dict[_GivenCause, _TrueCause] = {}

    def find_match(cause: _TrueCause, tried: set[_GivenCause]) -> bool:
        for service in cause.services:
            option = _GivenCause(service, cause.kind)
            if option not in given or option in tried:
                continue
            tried.add(option)
            # It is free, or the cause that holds it can move to another.
            if option not in matched_to or find_match(matched_to[option], tried):
                matched_to[option] = cause
                return True
        return False

    return sum(find_match(cause, set()) for cause in true)


def _f1_whatever_the_kind(given: set[_GivenCause], true: set[_TrueCause]) -> float:
    given_places = {cause._replace(kind="") for cause in given}
    true_places = {cause._replace(kind="") for cause in true}
    return _f1(_count_matches(given_places, true_places), len(given_places), len(true_places))


def _f1_of_sets(given: frozenset[object], true: frozenset[object]) -> float:
    return _f1(len(given & true), len(given), len(true))


def _f1(shared: int, given: int, true: int) -> float:
    """The harmonic mean of precision and recall. Giving nothing where nothing is true is fully right."""
    if given + true == 0:
        return 1.0
    return 2 * shared / (given + true)
