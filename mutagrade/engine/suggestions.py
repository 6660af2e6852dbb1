"""Turns the survivors' witnesses into a few tests, each of which is run before it is offered."""

import tempfile
from collections.abc import Collection, Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

from ..exercise.code import Mutant
from ..exercise.imports import imported_names
from ..exercise.model import Exercise
from ..exercise.project import Suite
from ..exercise.suites import test_files, user_suite
from ..exercise.syntax import read_text, try_parse
from ..grading import kills
from ..grading.results import MutantResult
from ..report.suggested_tests import Proposal, proposals_for, render_tests
from .mutant_runner import MatrixRequest, MutantRunner
from .session import Session


class Suggestions(NamedTuple):
    text: str  # a file of tests
    kills: dict[str, tuple[str, ...]]  # the survivors that each of them kills


def _try_proposals(
    session: Session,
    exercise: Exercise,
    suite: Suite,
    proposals: Sequence[Proposal],
    survivors: Mapping[Mutant, MutantResult],
) -> dict[str, list[str]]:
    """Each proposal that passes on all right code, with the survivors that it kills."""
    runner = MutantRunner(session, exercise, MatrixRequest(suite, right_solutions=True), probe=None)
    vetted = runner.vetted.get()

    def killers(mutant: Mutant) -> tuple[str, ...]:
        # Its own witnesses first: repeated hangs on the other tests would end the run.
        scripts = {finding.reproduce for finding in survivors[mutant].findings}
        own = {proposal.name for proposal in proposals if proposal.finding.reproduce in scripts}
        order = sorted(vetted.usable, key=lambda test: test.name not in own)
        run = runner.suite.run_mutant(mutant, vetted.baseline, order)
        return kills.best_killers(kills.mutant_result(mutant, run, vetted.usable))

    killed_by = dict(zip(survivors, session.map(killers, survivors), strict=True))
    runner.suite.close()
    return {test.name: [each.id for each in survivors if test.name in killed_by[each]] for test in vetted.usable}


def _imported_by(suite: Suite) -> Collection[str]:
    trees = [try_parse(read_text(file)) for file in test_files(suite)]
    return {name for tree in trees if tree for name in imported_names(tree)}


def suggest_tests(
    session: Session, exercise: Exercise, suite: Suite, survivors: Mapping[Mutant, MutantResult]
) -> Suggestions:
    proposals = list(proposals_for(list(survivors.values())))
    if not proposals:
        return Suggestions("", {})
    imported = _imported_by(suite)
    with tempfile.TemporaryDirectory(prefix="mutagrade-") as folder:
        file = Path(folder, "test_suggested.py")
        file.write_text(render_tests(exercise, imported, proposals, {}), encoding="utf-8")
        killed = _try_proposals(session, exercise, user_suite(exercise.project, file), proposals, survivors)
    chosen = {name: tuple(killed[name]) for name in kills.cover(killed)}
    # Generated ids shift whenever the reference is edited, so a header names them only as a last resort.
    named = {mutant.id for mutant in survivors if mutant.origin == "named"}
    catches = {name: [each for each in ids if each in named] or ids for name, ids in chosen.items()}
    text = render_tests(exercise, imported, [each for each in proposals if each.name in chosen], catches)
    return Suggestions(text, chosen)
