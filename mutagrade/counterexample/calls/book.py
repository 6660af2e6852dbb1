"""Gathers an exercise's calls, from its tests, its strategies and guesses, with the reference's answer to each."""

from collections.abc import Collection, Mapping, Sequence
from pathlib import Path

import msgspec
from msgspec import Struct, field, structs

from ... import timeouts
from ...errors import ExerciseError
from ...options import Options
from ...probe.console import Printed
from ...process.confinement import available_layers
from ...process.outcomes import Layer
from ...process.session import Session
from ...project.model import Project
from ...source.code import unit_source
from ...source.names import imported_names
from ...source.syntax import parse
from ...suite.confined.suite import ConfinedSuite
from ...suite.vetting import explain_load_failure
from ..messages import DrawCalls, Observed, Pace, Usage
from .answers import LONGEST_EXPECTED, AnswerCodec, Mark
from .equality import is_same
from .guesses import Guesser
from .interface import constants_of, hinted_functions
from .judging import KnownErrors, Sighting, commands_among, counts, has_answer, is_usable, require_sound
from .leads import Leads, hinted_calls
from .model import Call, Interface, Rule, TestCall, last_method
from .recorder import CallObserver
from .runner import Batch, CallRunner, data_of, decode, detail_of
from .typed_input import logging_version

_GUESSES, _MOST_GUESSES_EACH = 1200, 400
_HINTED = 100
_MOST_TEST_CALLS = 2000
_NO_RULE = Rule()
_PACE_OF_GUESSES = Pace(timeouts.HURRIED_CALL, hurries=False, patience=5, seconds_per_name=timeouts.GUESSES)
_REACH_OUTSIDE = {"glob", "io", "os", "pathlib", "shutil", "socket", "sqlite3", "subprocess", "tempfile", "urllib"}


class Case(Struct, frozen=True):
    call: Call
    expected: bytes
    shown: str
    seconds: float = 0.0  # The reference takes this long. It is 0 for a quick call.
    is_command: bool = False  # If this is set, a solution may return what it likes, such as `self`.
    is_lazy: bool = False  # The reference raises only as its answer is iterated.


class CallBook(Struct, frozen=True):
    cases: tuple[Case, ...] = ()  # Those that can change a grade come first, and each part starts with its smallest.
    rules: dict[str, Rule] = field(default_factory=dict)  # The keys are the names in inputs.py.
    tests: dict[str, tuple[TestCall, ...]] = field(default_factory=dict)  # The keys are the ids of tests.
    examples: dict[str, list[str]] = field(default_factory=dict)  # Each name has the calls that guesses start from.
    commands: tuple[str, ...] = ()  # These methods never return anything.
    unanswered: tuple[str, ...] = ()  # The reference has no answer to some of the calls that these names have drawn.
    printers: tuple[str, ...] = ()  # The reference prints in some call of each of these.
    large: tuple[Call, ...] = ()  # These are only timed.

    def rule_for(self, call: Call) -> Rule:
        return _rule_for(call, self.rules)


def _rule_for(call: Call, rules: Mapping[str, Rule]) -> Rule:
    return rules.get(call.name, _NO_RULE)


def usage_in(tests: Mapping[str, Sequence[TestCall]]) -> Usage:
    steps = {(each.call.name, each.step): None for calls in tests.values() for each in calls}
    return {name: tuple(step for owner, step in steps if owner == name and step) for name, step in steps if step}


def equated_in(tests: Mapping[str, Sequence[TestCall]]) -> tuple[str, ...]:
    """Returns the classes whose objects the tests compare with `==`."""
    return tuple(name for name, steps in usage_in(tests).items() if any(step.member == "__eq__" for step in steps))


def errors_in(tests: Mapping[str, Sequence[TestCall]]) -> KnownErrors:
    raising = [each for calls in tests.values() for each in calls if each.raised]
    return KnownErrors({each.call.text for each in raising}, {(each.call.name, each.raised) for each in raising})


def distinct_calls(calls: Sequence[Call]) -> list[Call]:
    """Returns each call once, smallest first. Of equal ones, one that a strategy drew stays, as it can be shrunk."""
    needed = {call.text for call in calls if call.origin in ("test", "strategy")}
    distinct: dict[str, Call] = {}
    for call in calls:
        if call.text not in distinct or call.choices:
            is_needed_spare = call.origin == "spare" and call.text in needed
            distinct[call.text] = structs.replace(call, origin="strategy") if is_needed_spare else call
    return sorted(distinct.values(), key=lambda call: call.size)


def may_guess(project: Project, options: Options) -> bool:
    """Returns whether guessed calls are safe. Outside the sandbox, a shortened path could lead to real files."""
    if options.sandbox and Layer.LANDLOCK in available_layers():
        return True
    texts = [source.text for source in project.reference_sources]
    imported = {name.partition(".")[0] for text in texts for name in imported_names(parse(text))}
    return not (imported & _REACH_OUTSIDE or any("open(" in text for text in texts))


def sighting(call: Call, observed: Observed, *, repeats: bool = True) -> Sighting:
    data, detail = data_of(observed), detail_of(observed)
    answer = decode(data) if len(data) <= LONGEST_EXPECTED else Mark.OVERSIZED
    return Sighting(call, answer, detail.shown, repeats, detail.is_early, detail.is_accident)


def case_of(call: Call, observed: Observed, commands: Collection[str]) -> Case:
    is_command = bool(commands) and decode(data_of(observed)) is None and last_method(call.text) in commands
    detail = detail_of(observed)
    return Case(call, data_of(observed), detail.shown, observed.seconds, is_command, detail.is_lazy)


class BookMaker:
    def __init__(
        self,
        session: Session,
        project: Project,
        inputs: Path | None,
        interface: Interface,
        runner: CallRunner,
        leads: Leads | None,
    ) -> None:
        self._inputs, self._leads = inputs, leads
        self._project, self._interface, self._runner, self._session = project, interface, runner, session
        self._options = session.options
        self._reference = project.candidate()

    def _examples(self, test_calls: Sequence[Call], vouched: Collection[str]) -> dict[str, list[str]]:
        examples: dict[str, list[str]] = {}
        for call in test_calls:
            examples.setdefault(call.name, []).append(call.text)
        for name, function in hinted_functions(self._project.units).items():
            if name in self._interface.functions:
                examples.setdefault(name, [])
                examples[name] += Guesser(name, examples[name]).plausible(
                    hinted_calls(function, _HINTED, self._options.seed)
                )
        return {name: texts for name, texts in examples.items() if texts and name not in vouched}

    def _guesses(self, examples: Mapping[str, Sequence[str]], test_calls: Sequence[Call]) -> list[Call]:
        if not may_guess(self._project, self._options):
            return []
        guesses = []
        for name, texts in examples.items():
            guesses += [Call(name, text, "guess") for text in texts]
            each = min(_GUESSES // len(examples), _MOST_GUESSES_EACH)
            guesser = Guesser(name, texts)
            guesses += guesser.guesses(each, self._options.seed)
            # Many examples from type hints would otherwise crowd out the few that the tests give.
            if len(own := [call.text for call in test_calls if call.name == name]) < len(texts):
                guesses += Guesser(name, own).guesses(each // 4, self._options.seed)
            if self._leads:
                guesses += guesser.calls(self._leads.variants(texts, each, self._options.seed))
        return guesses

    def _observe(self, calls: Sequence[Call], pace: Pace, **options: bool) -> list[Observed]:
        seen = self._runner.make(self._reference, Batch.of(calls), pace, **options)
        if seen.load_failure and self._inputs:
            why = explain_load_failure(seen.load_failure, "the reference")
            raise ExerciseError(f"{self._project.root}: {why}. Without the tests' conftest.py, it must too.")
        return seen.answers

    def _worth_keeping(self, calls: Sequence[Call]) -> list[Call]:
        """Leaves out each spare call that runs the same lines as an earlier call."""
        usual = [call for call in calls if call.origin != "spare"]
        spare = [call for call in calls if call.origin == "spare"]
        pace = Pace(timeouts.HURRIED_CALL, hurries=False)
        traced = self._observe([*usual, *spare], pace, traces=True) if spare else []
        first: dict[tuple[int, ...], Call] = {}
        for call, seen in zip((*usual, *spare), traced, strict=False):
            first.setdefault(seen.lines, call)
        return [*usual, *(call for call in first.values() if call.origin == "spare")]

    def _sightings(
        self, calls: Sequence[Call], rules: Mapping[str, Rule], pace: Pace
    ) -> list[tuple[Sighting, Observed]]:
        first = self._observe(calls, pace, describes=True) if calls else []
        answered = [at for at, seen in enumerate(first) if has_answer(decode(data_of(seen)))][::-1]
        slower = Pace(2 * pace.seconds, hurries=False)
        again = self._observe([calls[at] for at in answered], slower, reseeds=True) if answered else []
        varying = set()
        for at, second in zip(answered, again, strict=False):
            one, other = decode(data_of(first[at])), decode(data_of(second))
            if has_answer(other) and not is_same(one, other, _rule_for(calls[at], rules).tolerance):
                varying.add(at)
        return [(sighting(calls[at], seen, repeats=at not in varying), seen) for at, seen in enumerate(first)]

    def _family(self, call: Call) -> tuple[str, str]:
        """Groups the calls that one varying answer discredits. A project groups by method, as its tests are proved."""
        return call.name, last_method(call.text) if self._interface.is_of_project else ""

    def make(self, tests: dict[str, tuple[TestCall, ...]]) -> CallBook:
        project, inputs = self._project, self._inputs
        self._runner.equated = equated_in(tests)
        repeatable = {each.call: None for calls in tests.values() for each in calls if each.can_repeat}
        calls, rules, large = list(repeatable)[:_MOST_TEST_CALLS], {}, list[Call]()
        if inputs:
            constants = AnswerCodec().encode(constants_of(project.units))
            shares = max(1, min(len(self._interface.functions + self._interface.classes), self._options.workers + 1))
            usage = usage_in(tests)
            jobs = [DrawCalls(self._options.seed, usage, constants, share, shares) for share in range(shares)]
            for drawn in self._session.map(self._runner.draw, jobs):
                calls, rules, large = [*calls, *drawn.calls], drawn.rules, [*large, *drawn.large]
        test_calls = [call for call in calls if call.origin == "test"]
        examples = self._examples(test_calls, rules)
        calls = distinct_calls([*calls, *self._guesses(examples, test_calls)])

        vouched = self._worth_keeping([call for call in calls if counts(call, rules)])
        pace = Pace(project.limits.cpu_seconds, hurries=False)
        sure = self._sightings(
            [call for call in vouched if call.origin != "test"], rules, structs.replace(pace, patience=1)
        )
        for name, rule in rules.items():
            own = [seen for seen, _ in sure if seen.call.name == name]
            require_sound(str(inputs), rule, own, self._interface.classes)
        sure += self._sightings([call for call in vouched if call.origin == "test"], rules, pace)
        sure.sort(key=lambda pair: pair[0].call.size)
        unsure = self._sightings([call for call in calls if not counts(call, rules)], rules, _PACE_OF_GUESSES)
        # A random function may well repeat some of its answers, so one that varies discredits the rest.
        random = {self._family(seen.call) for seen, _ in unsure if not seen.repeats}
        errors = errors_in(tests)
        kept = [
            pair for pair in (*sure, *unsure) if self._family(pair[0].call) not in random and is_usable(pair[0], errors)
        ]
        commands = commands_among([seen for seen, _ in kept])
        cases = tuple(case_of(seen.call, each, commands) for seen, each in kept)
        unanswered = sorted({seen.call.name for seen, _ in sure if not has_answer(seen.answer)})
        printers = sorted({seen.call.name for seen, _ in kept if isinstance(seen.answer, Printed)})
        return CallBook(cases, rules, tests, examples, commands, tuple(unanswered), tuple(printers), tuple(large))


def recorded_calls(suite: ConfinedSuite, project: Project, interface: Interface) -> dict[str, tuple[TestCall, ...]]:
    """Returns the calls of each of the project's own tests, by its id."""
    programs = [
        unit_source(unit.path, logging_version(unit.reference, always=unit.is_program))
        for unit in project.units
        if unit.module == interface.program
    ]
    steps = suite.observe(CallObserver, interface, sources=programs).steps
    own = {test: result.observed or b"[]" for test, result in steps.items() if test.startswith(project.suite.paths)}
    return {test: msgspec.json.decode(calls, type=tuple[TestCall, ...]) for test, calls in own.items()}
