from builders import finding

from mutagrade.counterexample.findings import Behaviour, Examination
from mutagrade.solution.verdict import named
from mutagrade.source.code import Mutant

TEN = dict.fromkeys(range(10), 7)


def naming(own, **behaviours):
    mutants = [Mutant(each, (), name=f"name {each}", hint=f"hint {each}", designated="test_a") for each in behaviours]
    return named(Examination((finding(), finding("other")), behaviour=own), mutants, behaviours)


def without(*positions):
    return Behaviour({position: answer for position, answer in TEN.items() if position not in positions})


def test_the_same_answer_on_every_case_gives_the_name_and_the_hint():
    examined = naming(Behaviour(TEN), near=without(0), twin=Behaviour(TEN))
    name = {"pitfall": "twin", "name": "name twin", "hint": "hint twin", "test": "test_a"}
    assert (examined.findings, examined.resembles) == ((finding(**name), finding("other", **name)), ())


def test_a_close_match_is_only_a_resemblance_and_the_closest_one_counts():
    examined = naming(Behaviour(TEN), closest=without(0), close=without(0, 1))
    assert (examined.findings[0].pitfall, examined.resembles) == (None, ("name closest (closest)",))


def test_four_fifths_of_the_cases_that_either_gets_wrong_make_a_resemblance():
    assert naming(Behaviour(TEN), a=without(0, 1)).resembles == ("name a (a)",)
    assert naming(Behaviour(TEN), a=without(0, 1, 2)).resembles == ()
    assert naming(without(0, 1, 2), a=Behaviour(TEN)).resembles == ()


def test_other_wrong_answers_on_the_same_cases_are_another_mistake():
    examined = naming(Behaviour(TEN), a=Behaviour(dict.fromkeys(TEN, 8)))
    assert (examined.findings[0].pitfall, examined.resembles) == (None, ())


def test_two_mutants_that_cannot_be_told_apart_give_no_name():
    examined = naming(Behaviour(TEN), a=Behaviour(TEN), b=Behaviour(TEN))
    assert (examined.findings[0].pitfall, examined.resembles) == (None, ("name a (a)", "name b (b)"))


def test_a_search_that_was_given_up_gives_no_name():
    partial = Behaviour(TEN, is_whole=False)
    for own, other in ((partial, partial), (Behaviour(TEN), partial)):
        examined = naming(own, a=other)
        assert (examined.findings[0].pitfall, examined.resembles) == (None, ("name a (a)",))


def test_a_mutant_with_no_hint_leaves_the_clauses_own():
    examined = Examination((finding(hint="general"),), behaviour=Behaviour(TEN))
    assert named(examined, [Mutant("m", ())], {"m": Behaviour(TEN)}).findings[0].hint == "general"
