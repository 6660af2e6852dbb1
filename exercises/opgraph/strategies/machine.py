"""A state machine that drives a GraphConstructor and a networkx model side by side.

class Machine(GraphMachine):
    module = opgraph

def test_any_history():
    run_state_machine_as_test(Machine)
"""

from collections.abc import Iterable
from itertools import islice
from operator import itemgetter
from types import ModuleType
from typing import Any, ClassVar

import networkx as nx
import pytest
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, initialize, invariant, precondition, rule

from .rules import ARITY, REPLICATE, Call, Tensor, expected_outputs

# Few enough that equal metadata is common, and most pairs can be added or multiplied.
_INPUTS = st.sampled_from([Tensor((2, 2), (REPLICATE,)), Tensor((2,), (REPLICATE,)), Tensor((2, 2), (0,))])
_PICKS = st.integers(0, 11)


class _RunFailed(Exception):
    pass


def _pick(names: list[str], number: int) -> str:
    """Counts from the newest, so that small numbers build deep graphs."""
    return names[-1 - number % len(names)]


class GraphMachine(RuleBasedStateMachine):
    """Adds, discards, reorders and drains at random, and compares all public state after each step.

    A subclass sets `module`. The model knows nodes by name: t0, t1 for operands and Relu2 for an operator.
    """

    module: ClassVar[ModuleType]

    def __init__(self) -> None:
        super().__init__()
        self.builder = self.module.GraphConstructor()
        # Edges follow the data. Parallel ones are repeated uses, and keys number all edges in order of creation.
        self.model: nx.MultiDiGraph[str] = nx.MultiDiGraph()
        self.real: dict[str, Any] = {}
        self.tensors: dict[str, Tensor] = {}
        self.operators: list[str] = []
        self.held: set[str] = set()
        self.pending: list[str] = []

    def _record(self, prefix: str, node: Any) -> str:
        name = f"{prefix}{len(self.real)}"
        self.real[name] = node
        self.model.add_node(name)
        self.held.add(name)
        return name

    def _link(self, source: str, target: str) -> None:
        self.model.add_edge(source, target, key=self.model.number_of_edges())

    def _sources(self, name: str) -> list[str]:
        return [source for source, _, _ in sorted(self.model.in_edges(name, keys=True), key=itemgetter(2))]

    def _targets(self, name: str) -> list[str]:
        return [target for _, target, _ in sorted(self.model.out_edges(name, keys=True), key=itemgetter(2))]

    def _expect(self, what: str, nodes: Iterable[Any], expected: list[str], *, ordered: bool = True) -> None:
        names = {id(node): name for name, node in self.real.items()}
        # A broken ring of links never ends.
        got = [names.get(id(node), "a stranger") for node in islice(nodes, len(expected) + 3)]
        assert (got if ordered else sorted(got)) == expected, f"{what}: expected {expected}, got {got}"

    @initialize(tensor=_INPUTS)
    def first_input(self, tensor: Tensor) -> None:
        self.add_input(tensor)
        self.add_operator("Add", (0, 0))

    @rule(tensor=_INPUTS)
    def add_input(self, tensor: Tensor) -> None:
        operand = self.builder.add_input(tensor.meta(self.module))
        self.tensors[self._record("t", operand)] = tensor

    @rule(kind=st.sampled_from(list(ARITY)), picks=st.tuples(_PICKS, _PICKS))
    def add_operator(self, kind: str, picks: tuple[int, int]) -> None:
        inputs = [_pick(list(self.tensors), number) for number in picks[: ARITY[kind]]]
        params = {"dim": picks[1] % 2, "sizes": (1, 1)} if kind == "Split" else {}
        outputs = expected_outputs(Call(kind, tuple(self.tensors[name] for name in inputs), params))
        arguments = getattr(self.module, kind), [self.real[name] for name in inputs]
        if outputs is None or not self.held.issuperset(inputs):
            with pytest.raises(ValueError):
                self.builder.add_operator(*arguments, **params)
            return
        operator = self.builder.add_operator(*arguments, **params)
        name = self._record(kind, operator)
        self.operators.append(name)
        self.pending.append(name)
        for source in inputs:
            self._link(source, name)
        assert len(operator.outputs) == len(outputs), f"{name} has {len(operator.outputs)} outputs, not {len(outputs)}"
        for operand, tensor in zip(operator.outputs, outputs, strict=True):
            target = self._record("t", operand)
            self.tensors[target] = tensor
            self._link(name, target)

    @rule(pick=_PICKS, keep=st.booleans())
    def add_or_discard(self, pick: int, keep: bool) -> None:
        name = _pick(list(self.real), pick)
        if keep:
            self.builder.graph.add(self.real[name])
            self.held.add(name)
        else:
            self.builder.graph.discard(self.real[name])
            self.held.discard(name)

    @precondition(lambda self: self.pending)
    @rule(pick=_PICKS)
    def unschedule(self, pick: int) -> None:
        name = _pick(self.pending, pick)
        self.builder.sequence.remove(self.real[name])
        self.pending.remove(name)

    @rule(pick=_PICKS, place=_PICKS)
    def reschedule(self, pick: int, place: int) -> None:
        name = _pick(self.operators, pick)
        if name in self.pending:
            self.builder.sequence.remove(self.real[name])
            self.pending.remove(name)
        place %= len(self.pending) + 1
        anchor = self.real[self.pending[place]] if place < len(self.pending) else None
        self.builder.sequence.insert_before(anchor, self.real[name])
        self.pending.insert(place, name)

    @precondition(lambda self: self.pending)
    @rule(successes=st.integers(0, 4))
    def drain(self, successes: int) -> None:
        ran: list[Any] = []

        def run(operator: Any) -> None:
            if len(ran) == successes:
                raise _RunFailed
            ran.append(operator)

        if successes < len(self.pending):
            with pytest.raises(_RunFailed):
                self.builder.drain(run)
        else:
            self.builder.drain(run)
        done, self.pending = self.pending[:successes], self.pending[successes:]
        self.held.difference_update(done)
        self._expect("the operators that ran", ran, done)

    @invariant()
    def containers_match(self) -> None:
        graph, sequence = self.builder.graph, self.builder.sequence
        self._expect("the graph", graph, sorted(self.held), ordered=False)
        self._expect("the sequence", sequence, self.pending)
        self._expect("the reversed sequence", reversed(sequence), self.pending[::-1])
        assert len(graph) == len(self.held), f"len(graph) is {len(graph)}, not {len(self.held)}"
        assert len(sequence) == len(self.pending), f"len(sequence) is {len(sequence)}, not {len(self.pending)}"
        for name, node in self.real.items():
            assert (node in graph) == (name in self.held), f"`{name} in graph` is {node in graph}"
        for name in self.operators:
            assert (self.real[name] in sequence) == (name in self.pending), f"`{name} in sequence` is wrong"

    @invariant()
    def topology_matches(self) -> None:
        for name, tensor in self.tensors.items():
            operand = self.real[name]
            assert operand.meta == tensor.meta(self.module), f"{name}: expected {tensor}, got {operand.meta}"
            producers = [] if operand.producer is None else [operand.producer]
            self._expect(f"the producer of {name}", producers, self._sources(name))
            self._expect(f"the consumers of {name}", operand.consumers, self._targets(name))
        for name in self.operators:
            self._expect(f"the inputs of {name}", self.real[name].inputs, self._sources(name))
            self._expect(f"the outputs of {name}", self.real[name].outputs, self._targets(name))

    @invariant()
    def backward_order_matches(self) -> None:
        name = _pick(list(self.tensors), 0)
        behind: nx.DiGraph[str] = nx.DiGraph()
        behind.add_node(name)
        behind.add_edges_from((node, source) for node in self.model for source in self._sources(node))
        expected = [node for node in nx.dfs_postorder_nodes(behind, name) if node not in self.tensors][::-1]
        self._expect(f"backward_order({name})", self.module.backward_order(self.real[name]), expected)
