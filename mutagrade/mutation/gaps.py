"""Says why a mutant survives, by comparing what its tests get from it with what they get from the original."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import accumulate, islice
from typing import NamedTuple

import msgspec
from msgspec import Struct, structs

from ..once import OncePerKey
from ..source.outline import TOP_LEVEL
from ..source.statements import outline_of
from ..suite.coverage import Reach
from ..suite.results import SuiteRun, Test
from ..suite.runner import SuiteRunner, Unavailable
from ..suite.worker.protocol import PLAIN, TOO_MUCH, Job
from ..text import clip, contrasted, printable, some
from .checks import Trial, at_the_quickest_stage
from .plans import Plan
from .results import Difference, Gap, MutantResult

_MOST_SECONDS = 5.0  # One mutant is watched in tests that take at most this long together.
_MOST_ATTEMPTS = 3
_FIRST_FEW = 3  # Weak assertions mostly show in any test, so a mutant first meets so many quick ones.
_LONGEST_TEXT, _LONGEST_STRATEGY = 300, 200


class Call(Struct, frozen=True, array_like=True):
    name: str
    given: str  # This and the next two are checksums.
    answer: str
    private: str  # This covers the private state of the answer.
    size: int


class Described(Struct, frozen=True):
    """One call in words. The keys are verbs, such as "returns", and each has a text for every time that it applies."""

    place: str
    texts: dict[str, list[str]]
    states: dict[str, list[str]]
    exposed: dict[str, list[str]]  # This is what the objects show of their private state.


class Seen(Struct, frozen=True):
    """What `suite.worker.watcher` saw of one test."""

    calls: tuple[Call, ...] = ()
    obstacle: str = ""  # This says why the calls may not be all that the test got.
    described: Described | None = None
    strategies: str = ""


def _seen(run: SuiteRun, test: str) -> Seen:
    if not (run.passed(test) and run.steps[test].observed):
        return Seen(obstacle="does not pass while its calls are watched")
    return msgspec.json.decode(run.steps[test].observed, type=Seen)


class _Lead(NamedTuple):
    """A call whose answer differs. The best one to show sorts first."""

    is_private: bool  # Only private attributes differ, which is no difference unless the object shows it.
    has_other_arguments: bool
    size: int
    test: str
    position: int


def _leads(test: str, original: Seen, mutant: Seen) -> Iterator[_Lead]:
    for position, (usual, changed) in enumerate(zip(original.calls, mutant.calls, strict=False)):
        if usual.name != changed.name:
            return
        if (usual.answer, usual.private) != (changed.answer, changed.private):
            yield _Lead(usual.answer == changed.answer, usual.given != changed.given, usual.size, test, position)


def _unlikeness(original: Seen, mutant: Seen) -> str:
    """Returns why the calls differ although no answer is known to, or "" if they are alike."""
    if [each.name for each in original.calls] != [each.name for each in mutant.calls]:
        return "does not call the same functions with the change"
    is_alike = [each.answer for each in original.calls] == [each.answer for each in mutant.calls]
    return "" if is_alike else "gets other answers from run to run"


def _answers(original: Described, mutant: Described) -> tuple[str, str] | None:
    """Returns the first part in which the two answers differ, as its repr shows it if that tells them apart."""
    if original.states == mutant.states:
        original, mutant = (structs.replace(each, states=each.exposed) for each in (original, mutant))
        if original.states == mutant.states or original.states.keys() != mutant.states.keys():
            return None
    pair = (original, mutant)
    verbs = [verb for each in pair for verb in each.states if original.states.get(verb) != mutant.states.get(verb)]
    outcomes = ("returns", "raises", "yields")
    verbs = [verb for verb in outcomes if verb in verbs] or verbs[:1]

    def sentence(parts: Mapping[str, list[str]]) -> str:
        said = [f"{verb} {', '.join(parts[verb])}" for verb in verbs if verb in parts]
        return printable(
            " and then ".join(said)
            or verbs[0].removesuffix(" as") + (" as it was" if verbs[0].endswith(" as") else " nothing")
        )

    texts = [sentence(each.texts | {"prints": list(map(repr, each.states.get("prints", [""])))}) for each in pair]
    if texts[0] == texts[1]:
        texts = [sentence(each.states) for each in pair]
    return contrasted(texts[0], texts[1], _LONGEST_TEXT)


class _Comparison:
    """The runs of one mutant's tests, on it and on the original."""

    def __init__(self, explainer: "Explainer", plan: Plan, stage: str, job: Job) -> None:
        self._suite, self._plan, self._stage, self._job = explainer.suite, plan, stage, job
        self._explainer, self._tests = explainer, job.tests or ()
        usual = explainer.usual(stage, job)
        run = Trial(plan, stage, job).run(self._suite)
        self.pairs = {test: (usual[test], _seen(run, test)) for test in self._tests}
        if any(original != mutant for original, mutant in self.pairs.values()):  # The tests before it may be the cause.
            run = explainer.run_original(stage, job, 0)
            self.pairs = {test: (_seen(run, test), mutant) for test, (_, mutant) in self.pairs.items()}

    def _leads(self) -> Iterator[_Lead]:
        """After the best, it leaves out the calls on which the original does not even agree with itself."""
        leads = sorted(lead for test, pair in self.pairs.items() for lead in _leads(test, *pair))
        yield from leads[:1]
        again = self._explainer.run_original(self._stage, self._job, 1) if leads[1:] else SuiteRun()
        repeats = {test: _seen(again, test).calls for test in {lead.test for lead in leads}}
        for lead in leads[1:]:
            place = slice(lead.position, lead.position + 1)
            if repeats[lead.test][place] == self.pairs[lead.test][0].calls[place]:
                yield lead

    def _described(self, lead: _Lead, tests: tuple[str, ...]) -> tuple[Described, Described] | None:
        """Returns None unless both versions give the same answers as before."""
        job = self._job._replace(tests=tests, until=lead.test, described=(lead.test, lead.position))
        changed, found = Trial(self._plan, self._stage, job).run(self._suite), []
        # The original runs anew and last, in case the answer depends on the time.
        for before, run in zip(self.pairs[lead.test], (self._suite.run(self._stage, job), changed), strict=True):
            seen = _seen(run, lead.test)
            if not seen.described or seen.calls[lead.position].answer != before.calls[lead.position].answer:
                return None
            found.append(seen.described)
        return found[0], found[1]

    def difference(self) -> Difference | None:
        for lead in islice(self._leads(), _MOST_ATTEMPTS):
            selections = dict.fromkeys([(lead.test,), self._tests])  # A test may need those before it.
            pair = next(filter(None, (self._described(lead, tests) for tests in selections)), None)
            if pair and (answers := _answers(*pair)):
                name, call = self._suite.baseline.by_id[lead.test].name, clip(pair[0].texts["call"][0], _LONGEST_TEXT)
                return Difference(name, printable(pair[0].place), printable(call), *answers)
            if pair and lead.is_private:
                break
        return None

    def obstacle(self) -> str:
        """Returns why it is not known that the tests get the same answers, or "" if it is known."""
        for test, (original, mutant) in self.pairs.items():
            if why := original.obstacle or mutant.obstacle or _unlikeness(original, mutant):
                return f"{self._suite.baseline.by_id[test].name} {why}"
        return "" if any(original.calls for original, _ in self.pairs.values()) else "no test was seen to call the code"


class Explainer:
    def __init__(self, suite: SuiteRunner, usable: Sequence[Test], seeds: Mapping[str, int]) -> None:
        """A mutant in `seeds` survives under that seed, and perhaps not under the session's."""
        self.suite, self._seeds = suite, seeds
        self._usable = {test.id for test in usable}
        self._usual: dict[tuple[str, int | None], Seen] = {}  # The keys are a test and a seed.
        self._originals: OncePerKey[tuple[str, Job, int], SuiteRun] = OncePerKey()

    def run_original(self, stage: str, job: Job, repetition: int) -> SuiteRun:
        return self._originals.get((stage, job, repetition), lambda: self.suite.run(stage, job))

    def usual(self, stage: str, job: Job) -> dict[str, Seen]:
        """Returns what the job's tests get from the original, where possible as seen beside other tests before."""
        tests = job.tests or ()
        if unseen := tuple(test for test in tests if (test, job.seed) not in self._usual):
            run = self.run_original(stage, job._replace(tests=unseen), 0)
            if stage != PLAIN and len(unseen) == len(tests) and not any(map(run.passed, tests)):
                raise Unavailable
            self._usual.update({(test, job.seed): _seen(run, test) for test in unseen})
        return {test: self._usual[test, job.seed] for test in tests}

    def _reach(self, plan: Plan) -> Reach:
        """A named mutant may change any lines. If they are outside the functions, any test may meet them."""
        if plan.mutant.origin == "generated":
            return plan.under(self.suite.coverage).reach
        tests: list[str] = []
        for edit in plan.mutant.edits:
            around = list(filter(None, map(outline_of(edit.unit.reference).definition_at, edit.reference_lines)))
            if around:
                tests += self.suite.coverage.reach(edit.unit, range(around[0].first, around[-1].last + 1)).tests
            else:
                tests += self.suite.coverage.reach_of_file(edit.unit).tests
        return Reach(self.suite.baseline.in_order(tests)) if plan.mutant.edits else self.suite.coverage.unknown

    def _within_time(self, tests: Sequence[str]) -> list[str]:
        """Returns as many tests as there is time for, the quickest first."""
        baseline = self.suite.baseline
        ordered = sorted(tests, key=lambda test: baseline.seconds_of([test]))
        spent = accumulate(baseline.seconds_of([test]) / baseline.slowdown for test in ordered)
        return [test for test, total in zip(ordered, spent, strict=True) if total < _MOST_SECONDS] or ordered[:1]

    def _job(self, plan: Plan, tests: Iterable[str]) -> Job:
        return Job(
            self.suite.baseline.in_order(tests), first_failure=False, seed=self._seeds.get(plan.mutant.id), watches=True
        )

    def _light_among(self, plan: Plan, stage: str, tests: Sequence[str]) -> list[str]:
        """Leaves out the tests that are too much, which would cost the most and prove the least."""
        usual = self.usual(stage, self._job(plan, tests))
        return [test for test in tests if usual[test].obstacle != TOO_MUCH]

    def _explain(self, plan: Plan, stage: str, result: MutantResult) -> MutantResult:
        reach, baseline = self._reach(plan), self.suite.baseline
        is_traced = reach is not self.suite.coverage.unknown
        tests = [test for test in reach.tests if test in self._usable]
        is_only_imported = reach.on_import and not tests
        heirs = self._usable.intersection(plan.heirs(self.suite.coverage)) if tests else ()
        concerned = baseline.in_order([*tests, *heirs])
        watched = self._within_time(baseline.in_order(self._usable) if is_only_imported else concerned)
        if not watched:
            return structs.replace(result, gap=Gap.NOT_RUN, explanation="No test runs this line.")
        compared = _Comparison(self, plan, stage, self._job(plan, watched[:_FIRST_FEW] if is_traced else watched))
        difference = compared.difference()
        if not difference and len(compared.pairs) < len(watched) and (light := self._light_among(plan, stage, watched)):
            compared = _Comparison(self, plan, stage, self._job(plan, light))
            difference = compared.difference()
        if not is_traced:
            tests = [test for test in tests if test not in compared.pairs or compared.pairs[test][0].calls]
            concerned = tuple(tests)
        result = structs.replace(result, covered_by=tuple(baseline.by_id[test].name for test in tests))
        if difference:
            explanation = f"The assertions are weak: {difference.test} got another answer, and passed."
            return structs.replace(result, gap=Gap.UNCHECKED, explanation=explanation, difference=difference)
        if any(edit.function == TOP_LEVEL for edit in plan.mutant.edits):
            obstacle = "the line is a script's own, and only the calls of functions are watched"
        elif reach.on_import and is_traced:
            obstacle = "the line runs on import, and tests can read what it made without a call"
        else:
            obstacle = compared.obstacle() or next(
                (f"{baseline.by_id[test].name} {TOO_MUCH}" for test in concerned if test not in compared.pairs), ""
            )
        if obstacle:
            return structs.replace(result, explanation=f"What the tests got cannot be compared: {obstacle}.")
        seen = {baseline.by_id[test].name: compared.pairs[test][0] for test in tests}
        names = some(list(seen), 2)
        return structs.replace(
            result,
            gap=Gap.SAME_ANSWERS,
            explanation=f"The inputs never tell it apart: it answers as the original does in {names}.",
            strategies={
                name: printable(clip(each.strategies, _LONGEST_STRATEGY))
                for name, each in seen.items()
                if each.strategies
            },
        )

    def explained(self, plans: Sequence[Plan], results: Sequence[MutantResult]) -> dict[str, MutantResult]:
        """Returns the gaps among the results, by their ids."""
        gaps = {result.id: result for result in results if result.status.is_gap}

        def explanation(plan: Plan, stage: str) -> MutantResult:
            return self._explain(plan, stage, gaps[plan.mutant.id])

        return at_the_quickest_stage(self.suite, [plan for plan in plans if plan.mutant.id in gaps], explanation)
