"""Short programs of operations, as plain data. The probe runs a program's lines, and a suggested test quotes them."""

from collections.abc import Iterator
from typing import Any, NamedTuple

from .rules import ARITY, Call, Tensor, expected_outputs, odd_calls, small_calls


class Step(NamedTuple):
    verb: str
    clause: str  # broken if the step raises anything but `raises`, or fails to raise that
    text: str
    code: str
    raises: str = ""
    setup: str = ""  # lines that come first and do not raise


class Question(NamedTuple):
    topic: str
    clause: str
    code: str  # an expression, asked after the last step


class Program(NamedTuple):
    steps: tuple[Step, ...]
    questions: tuple[Question, ...]
    setup: str
    names: tuple[str, ...]  # of the variables that hold nodes
    earlier: tuple[Question, ...] = ()  # those of the program without the last step, if that is a case too


def _sequence_questions(sequence: str, operators: tuple[str, ...], clause: str) -> Iterator[Question]:
    yield Question("forward", clause, f"list({sequence})")
    yield Question("reversed", clause, f"list(reversed({sequence}))")
    yield from (Question("scheduled", clause, f"{name} in {sequence}") for name in operators)
    yield Question("length", clause, f"len({sequence})")


def sequence_programs(
    bound: int,
    steps: tuple[Step, ...] = (),
    scheduled: frozenset[str] = frozenset(),
    names: tuple[str, ...] = (),
    earlier: tuple[Question, ...] = (),
) -> Iterator[Program]:
    """Every history of a bare sequence with up to three operators. A refused step ends its history."""
    is_refused = bool(steps and steps[-1].raises)
    setup = "\n".join(["sequence = TraversalSequence()", *(f"{name} = Relu([Operand(dense(()))])" for name in names)])
    questions = tuple(_sequence_questions("sequence", names, "refusal" if is_refused else "sequence"))
    yield Program(steps, questions, setup, names, earlier)
    if is_refused or len(steps) == bound:
        return
    for name in "abc"[: len(names) + 1]:  # the operators so far, and one new one
        is_in = name in scheduled
        moves = [("append", name, not is_in), ("remove", name, is_in)]
        moves += [("insert_before", f"{anchor}, {name}", anchor in scheduled and not is_in) for anchor in names]
        known = names if name in names else (*names, name)
        scheduled_after = scheduled - {name} if is_in else scheduled | {name}
        for verb, arguments, is_allowed in moves:
            text = f"{verb}({arguments})"
            step = Step(verb, "sequence", text, f"sequence.{text}", "" if is_allowed else "ValueError")
            yield from sequence_programs(bound, (*steps, step), scheduled_after, known, questions)


class _History(NamedTuple):
    """The steps taken on a GraphConstructor, and enough of their effect to choose the next."""

    steps: tuple[Step, ...] = ()
    tensors: tuple[tuple[str, Tensor], ...] = ()
    operators: tuple[str, ...] = ()
    pending: tuple[str, ...] = ()
    discarded: frozenset[str] = frozenset()
    before: "_History | None" = None

    def _then(self, step: Step, **changes: Any) -> "_History":
        return self._replace(steps=(*self.steps, step), before=self, **changes)

    def input(self, tensor: Tensor) -> "_History":
        name = f"t{len(self.tensors)}"
        step = Step("input", "graph", f"{name} = {tensor}", f"{name} = builder.add_input({tensor})")
        return self._then(step, tensors=(*self.tensors, (name, tensor)))

    def operator(self, kind: str, *inputs: str, **params: Any) -> "_History":
        tensors = dict(self.tensors)
        outputs = expected_outputs(Call(kind, tuple(tensors[name] for name in inputs), params))
        keywords = [f"{key}={value}" for key, value in params.items()]
        input_list = f"[{', '.join(inputs)}]"
        text = f"{kind}({', '.join([*inputs, *keywords])})"
        code = f"builder.add_operator({', '.join([kind, input_list, *keywords])})"
        if outputs is None or self.discarded.intersection(inputs):
            return self._then(Step("refused", "inference" if outputs is None else "refusal", text, code, "ValueError"))
        name = f"{kind.lower()}{len(self.operators)}"
        made = {f"t{number}": tensor for number, tensor in enumerate(outputs, len(self.tensors))}
        code = f"{name} = {code}\n[{', '.join(made)}] = {name}.outputs"
        return self._then(
            Step("operator", "inference", f"{name} = {text} -> {', '.join(made)}", code),
            tensors=(*self.tensors, *made.items()),
            operators=(*self.operators, name),
            pending=(*self.pending, name),
        )

    def discard(self, name: str) -> "_History":
        step = Step("discard", "discard", f"discard({name})", f"builder.graph.discard({name})")
        return self._then(step, discarded=self.discarded | {name})

    def drain(self) -> "_History":
        return self._then(Step("drain", "drain", "drain", "builder.drain(ran.append)"), pending=())

    def failed_drain(self) -> "_History":
        """`run` raises on the last pending operator."""
        last = self.pending[-1]
        setup = f"def run(operator):\n    if operator is {last}:\n        raise OSError\n    ran.append(operator)"
        step = Step("failed drain", "drain", f"drain, failing at {last}", "builder.drain(run)", "OSError", setup)
        return self._then(step, pending=(last,))

    def successors(self) -> Iterator["_History"]:
        """Only the newest two operands and the newest operator take part, which keeps the count down."""
        recent = [name for name, _ in self.tensors[-2:]]
        yield self.input(self.tensors[0][1])
        yield self.operator("Relu", recent[-1])
        yield from (self.operator("Add", name, recent[-1]) for name in recent)
        yield self.operator("Split", recent[-1], dim=0, sizes=(1, 1))
        yield self.operator("MatMul", recent[0], recent[-1])  # of two vectors, so refused
        yield from (self.discard(name) for name in (*recent, *self.operators[-1:]))
        yield self.drain()
        if self.pending:
            yield self.failed_drain()

    def _has_drained(self) -> bool:
        return any(step.clause == "drain" for step in self.steps)

    def _questions(self) -> Iterator[Question]:
        operands = [name for name, _ in self.tensors]
        if self._has_drained():
            yield Question("ran", "drain", "ran")
        yield from _sequence_questions("builder.sequence", self.operators, "sequence")
        yield Question("size", "graph", "len(builder.graph)")
        yield Question("size", "graph", "len(list(builder.graph))")
        yield from (Question("held", "graph", f"{name} in builder.graph") for name in (*operands, *self.operators))
        for name in operands:
            yield Question("meta", "inference", f"{name}.meta")
            yield Question("producer", "links", f"{name}.producer")
            yield Question("consumers", "links", f"{name}.consumers")
        for name in self.operators:
            yield from (Question(side, "links", f"list({name}.{side})") for side in ("inputs", "outputs"))
        yield Question("backward", "backward", f"backward_order({operands[-1]})")

    def program(self) -> Program:
        questions = self._questions()
        # After one of these steps, any wrong answer breaks the step's own clause.
        blamed = {"refused": "refusal", "discard": "discard", "drain": "drain", "failed drain": "drain"}
        if clause := blamed.get(self.steps[-1].verb):
            questions = (question._replace(clause=clause) for question in questions)
        setup = "builder = GraphConstructor()"
        if self._has_drained():
            setup += "\nran = []"
        earlier = tuple(self.before._questions()) if self.before and self.before.steps else ()
        return Program(self.steps, tuple(questions), setup, (*dict(self.tensors), *self.operators), earlier)


def builder_programs(bound: int) -> Iterator[Program]:
    """Histories of up to `bound` steps, then a few longer ones. Each comes with all its beginnings."""
    start = _History().input(Tensor((2,)))
    yield start.program()
    histories = [start]
    for _ in range(bound - 1):
        histories = [longer for history in histories for longer in history.successors()]
        yield from (history.program() for history in histories)
    two = start.operator("Relu", "t0").operator("Relu", "t1")
    for chosen in (
        two.failed_drain().drain(),
        two.operator("Relu", "t1").operator("Add", "t2", "t3"),
        two.operator("Relu", "t2").operator("Add", "t3", "t1").drain(),
    ):
        while len(chosen.steps) > bound and chosen.before:
            yield chosen.program()
            chosen = chosen.before


def inference_programs() -> Iterator[Program]:
    """One operator on fresh inputs. They ask for metadata alone, as the other programs cover the rest."""
    for call in (*(call for kind in ARITY for call in small_calls(kind)), *odd_calls()):
        history = _History()
        for tensor in call.inputs:
            history = history.input(tensor)
        history = history.operator(call.kind, *dict(history.tensors), **call.params)
        outputs = history.tensors[len(call.inputs) :]
        questions = tuple(Question("meta", "inference", f"{name}.meta") for name, _ in outputs)
        yield Program(history.steps, questions, "builder = GraphConstructor()", ())
