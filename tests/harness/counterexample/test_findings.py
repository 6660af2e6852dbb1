import pytest
from builders import (
    finding,
)

from mutagrade.counterexample.findings import (
    Pitfall,
    by_mistake,
    explained_trial,
    findings_of,
    plain_findings,
    stopped_trial,
)
from mutagrade.probe import Blame, Clause, Diagram, Illustration, Probe, Trial
from mutagrade.probe.protocol import Finding, Witness


def probe(**parts):
    required = {"cases": None, "observe": None, "explain": lambda case, observed, reference: observed[case + reference]}
    return type("Sample", (Probe,), {name: staticmethod(part) for name, part in (required | parts).items()})()


def test_a_trial_holds_the_clauses_that_the_probe_names_or_the_harnesss_own():
    assert explained_trial(probe(), "c", {"cr": ["valid", 7]}, "r") == Trial(
        "c", {"cr": ["valid", 7]}, "r", ("valid", "7")
    )
    assert stopped_trial("c", "r", "hung") == Trial("c", None, "r", ("finishes",), "hung")


TRIALS = [
    Trial("", 0, 0, ()),
    Trial("a", 1, 2, ("valid",)),
    Trial("b", 3, 4, ("valid",)),
    Trial("cc", None, 5, ("valid", "finishes"), "hung"),
]


def test_without_optional_parts_each_clause_gets_its_smallest_case():
    assert findings_of(probe(), TRIALS[:1], {}) == ()
    stopped = findings_of(probe(), TRIALS, {})[1]
    assert findings_of(probe(), TRIALS, {}) == (
        Finding("valid", None, Witness("'a'", 1), "2", "1"),
        Finding("finishes", None, Witness("'cc'", 2), "an answer", "hung", hint=stopped.hint, promise=stopped.promise),
    )
    assert stopped.hint and stopped.promise
    assert findings_of(probe(), [Trial(7, "x" * 999, 0, ("valid",))], {})[0] == Finding(
        "valid", None, Witness("7", 0), "0", "'" + "x" * 396 + "..."
    )


@pytest.mark.parametrize(("witness", "pitfalls"), [(2, ["m", None]), (3, ["m", None, None])])
def test_a_named_mistake_hides_no_smaller_breach(witness, pitfalls):
    diagnosing = probe(diagnose=lambda trials: [Blame("valid", witness, "m")] * (trials == TRIALS))
    assert [each.pitfall for each in findings_of(diagnosing, TRIALS, {})] == pitfalls


def test_the_probe_says_what_smaller_means():
    by_letter = probe(diagnose=lambda trials: [Blame("valid", 2, "m")], size=ord)
    assert [each.pitfall for each in findings_of(by_letter, TRIALS[:3], {})] == ["m", None]


def test_a_finding_joins_the_probes_words_with_the_mutants():
    def illustrate(trial, clause, trials):
        return Illustration(f"{trial.case} {clause} {len(trials)}\x1b", "e", "g", Diagram(("x",)), "c")

    blames = [Blame("valid", 1, "m"), Blame("valid", 1, hint="own")]
    full = probe(
        diagnose=lambda trials: blames,
        illustrate=illustrate,
        as_test=lambda trial, clause: trial.case + clause,
        size=ord,
    )
    mutants = {"m": Pitfall("n", "h", "b")}
    named, unnamed = findings_of(full, TRIALS[:2], mutants)
    assert named == Finding(
        "valid", "m", Witness(r"a valid 2\x1b", 97), "e", "g", "n", "h", Diagram(("x",)), "c", "avalid", "b"
    )
    assert (unnamed.name, unnamed.hint, unnamed.test) == ("", "own", None)
    assert plain_findings(full, TRIALS[:2]) == (Finding("valid", None, Witness("'a'", 97), "2", "1"),)


def test_findings_group_by_pitfall_or_else_by_witness():
    findings = [finding("a", "m"), finding("b"), finding("c", "m", "other"), finding("d"), finding("e", got="else")]
    assert [[each.clause for each in group] for group in by_mistake(findings)] == [["a", "c"], ["b", "d"], ["e"]]


def test_the_probe_is_not_asked_to_diagnose_right_code():
    assert findings_of(probe(diagnose=lambda trials: [Blame("valid", 0, "m")]), TRIALS[:1], {}) == ()


def test_a_long_clause_is_clipped():
    assert plain_findings(probe(), [Trial("a", 1, 2, ("x" * 401,))])[0].clause == "x" * 397 + "..."


def test_a_clause_gives_its_promise_and_the_hint_of_last_resort():
    worded = probe(
        diagnose=lambda trials: [Blame("valid", 1, "m"), Blame("valid", 1)],
        illustrate=lambda *_: Illustration(notation="n"),
    )
    worded.clauses = {"valid": Clause("promise", "general")}
    findings = findings_of(worded, TRIALS[:2], {"m": Pitfall(hint="own")})
    assert [(each.promise, each.hint, each.notation) for each in findings] == [
        ("promise", "own", "n"),
        ("promise", "general", "n"),
    ]


def test_a_long_witness_is_cut_at_its_end_and_long_answers_where_they_differ():
    [cut] = plain_findings(probe(), [Trial("w" * 500, "x" * 500 + "a", "x" * 500 + "b", ("valid",))])
    assert (len(cut.witness.text), cut.expected[-3:], cut.got[-3:]) == (400, "xb'", "xa'")
