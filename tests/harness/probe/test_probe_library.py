"""mutagrade.probe: answers, meters, diagrams, written tests and trials."""

import gc
import signal
import subprocess
import sys
import threading
from collections import UserList
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from types import SimpleNamespace

import pytest
from support import ROOT

from mutagrade.probe import (
    Arrow,
    CpuBudget,
    Diagram,
    OverBudget,
    Probe,
    Returned,
    Stalled,
    Trial,
    attempt,
    collector_paused,
    first_breaches,
    linear_allowance,
    meters,
    peak_depth,
)
from mutagrade.probe.testing import run_trials
from mutagrade.probe.writing import abridged, must_finish, must_raise


@pytest.fixture
def cpu_timer():
    """The course tests share this process, and the handler of their copy of the meters must outlast the test."""
    if not hasattr(signal, "setitimer"):
        pytest.skip("there is no CPU timer")
    previous = signal.getsignal(signal.SIGPROF)
    meters._install_handler.cache_clear()
    yield
    signal.signal(signal.SIGPROF, previous)
    meters._install_handler.cache_clear()


def spin():
    while True:
        with suppress(Exception):
            sum(range(100))


def throw(error):
    raise error


def test_the_library_loads_nothing_else_of_the_harness():
    script = "import sys, mutagrade.probe.testing, mutagrade.probe.writing; print(*sys.modules)"
    loaded = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, check=True).stdout.split()
    assert {"pytest", "_pytest", "hypothesis", "numpy"}.isdisjoint(loaded)
    parts = {name.split(".")[1] for name in loaded if name.startswith("mutagrade.")}
    assert parts <= {"probe", "errors"}  # the package itself exports its exceptions


def test_the_course_tests_carry_an_exact_copy_of_the_meters():
    assert (ROOT / "strategies/portable_meters.py").read_bytes() == (ROOT / "mutagrade/probe/meters.py").read_bytes()


# Answers


def test_attempt_gives_the_value():
    assert attempt(lambda: None) == Returned(None)


def test_an_exception_is_known_by_its_class_and_its_bases():
    raised = attempt(lambda: throw(KeyError("k")))
    assert (raised.name, str(raised)) == ("KeyError", "KeyError: 'k'")
    assert raised.is_a("LookupError") and not raised.is_a("ValueError")


def test_a_raise_statement_is_told_from_an_accident():
    assert attempt(lambda: throw(ValueError())).on_purpose
    assert not attempt(lambda: [].remove(1)).on_purpose


def test_a_message_is_short_and_the_same_on_every_run():
    assert attempt(lambda: throw(ValueError(f"{object()} #{2**40}"))).message == "<object object> #"
    assert len(attempt(lambda: throw(ValueError("x" * 1000))).message) == 120


@pytest.mark.parametrize("failure", [RuntimeError, SystemExit])
def test_an_exception_whose_text_fails_has_no_message(failure):
    class Unprintable(Exception):
        def __str__(self):
            raise failure

    assert str(attempt(lambda: throw(Unprintable()))) == "Unprintable"


def test_leaving_the_interpreter_is_an_answer_too():
    assert attempt(sys.exit).name == "SystemExit"


def test_running_out_of_time_or_memory_is_a_stall(cpu_timer):
    assert attempt(spin, 0.01) == Stalled("time")
    assert attempt(lambda: throw(MemoryError())) == Stalled("memory")
    assert str(Stalled("time")) == "no answer within the CPU budget"


# Meters


def test_a_budget_ends_with_its_block(cpu_timer):
    with pytest.raises(OverBudget), CpuBudget(0.01):
        spin()
    assert signal.getitimer(signal.ITIMER_PROF) == (0, 0)


def test_waiting_costs_nothing(cpu_timer):
    with CpuBudget(0.05):
        threading.Event().wait(0.2)


def test_outside_the_main_thread_a_budget_raises_as_its_block_ends():
    with ThreadPoolExecutor(1) as pool:
        assert pool.submit(attempt, lambda: sum(range(2_000_000)), 1e-5).result() == Stalled("time")


def test_the_allowance_grows_only_for_slow_code_and_has_a_ceiling(cpu_timer):
    assert linear_allowance(lambda: None, 1, 3) == 1
    assert linear_allowance(lambda: 1 / 0, 1, 3) == 1
    assert linear_allowance(spin, 0.02, 0.06) == 0.06


def test_the_collector_is_left_as_it_was():
    with collector_paused():
        with collector_paused():
            pass
        assert not gc.isenabled()
    assert gc.isenabled()


def descend(frames):
    if frames > 1:
        descend(frames - 1)


def test_peak_depth_counts_frames_and_restores_the_profiler():
    before = sys.getprofile(), threading.getprofile()
    assert [peak_depth(lambda: descend(1)), peak_depth(lambda: descend(30))] == [1, 30]
    with pytest.raises(ZeroDivisionError):
        peak_depth(lambda: 1 / 0)
    assert (sys.getprofile(), threading.getprofile()) == before


def test_peak_depth_sees_into_threads():
    def in_a_thread():
        with ThreadPoolExecutor(1) as pool:
            pool.submit(descend, 100).result()

    assert peak_depth(in_a_thread) >= 100


# Diagrams and written tests


def test_arrows_join_positions_and_only_the_last_culprit_is_marked():
    edges = iter([("a", "b"), ("b", "b"), ("a", "b")])
    diagram = Diagram.of_edges("ba", edges, "order", name=str.upper, culprit=("a", "b"), label="backward")
    assert diagram == Diagram(("B", "A"), (Arrow(1, 0), Arrow(0, 0), Arrow(1, 0, True, "backward")), "order")


def test_without_a_culprit_no_arrow_is_marked():
    assert Diagram.of_edges([5, 7], [(7, 5)], label="unused") == Diagram(("5", "7"), (Arrow(1, 0),))


def run_lines(lines):
    exec("\n".join(lines), {})


def test_written_lines_demand_an_exception():
    run_lines(must_raise("int('x')", "ValueError"))
    with pytest.raises(AssertionError, match="no ValueError"):
        run_lines(must_raise("int('1')", "ValueError"))


def test_written_lines_demand_a_cpu_time():
    run_lines(must_finish("len(numbers)", 5, setup=["numbers = [1]"]))
    with pytest.raises(AssertionError):
        run_lines(must_finish("sum(range(2_000_000))", 1e-5))


@pytest.mark.parametrize("has_timer", [True, False])
def test_written_lines_stop_an_endless_loop_and_profile_only_without_a_timer(has_timer, monkeypatch):
    if not has_timer:
        monkeypatch.delattr(signal, "setitimer")
    with pytest.raises(AssertionError, match="too slow"):
        run_lines(must_finish("while len('a'): pass", 0.05))
    run_lines(must_finish(f"assert (sys.getprofile() is None) == {has_timer}", 5))


def test_a_long_list_is_abridged():
    assert [abridged(range(count), 2) for count in (0, 2, 3)] == ["[]", "[0, 1]", "[0, 1, ...]"]


# Trials


class Popping(Probe):
    def __init__(self):
        self.calls = 0

    def cases(self, bound):
        return [[1], [1, 2], [1, 2, 3]]

    def observe(self, module, case):
        self.calls += 1
        return self.calls, UserList([module.take(case)])

    def explain(self, case, observed, reference):
        if observed != reference:
            yield "last"


def test_each_module_meets_a_fresh_probe_and_fresh_cases():
    probe = Popping()
    first, last = SimpleNamespace(take=lambda items: items.pop(0)), SimpleNamespace(take=list.pop)
    trials = run_trials(probe, first, last, iter(probe.cases(None)))
    assert trials[:2] == [Trial([1], (1, [1]), (1, [1])), Trial([1, 2], (2, [1]), (2, [2]), ("last",))]
    assert type(trials[0].observed[1]) is list  # it went through the codec
    assert first_breaches(trials) == {"last": 1}
    assert probe.calls == 0
