"""All clauses together, over generated histories."""

from hypothesis import Phase, settings
from hypothesis.stateful import run_state_machine_as_test

from impl import opgraph
from strategies.machine import GraphMachine

# No shrinking: it would take seconds, and the probe already reports the shortest failing program.
QUICK = settings(max_examples=10, stateful_step_count=15, phases=[Phase.generate])


class Machine(GraphMachine):
    module = opgraph


def test_random_histories_match_the_networkx_model():
    # WHY: A stale link does no harm until some later, unrelated change trips over it.
    # KIND: property, differential
    # CATCHES: g01, g04, g05
    run_state_machine_as_test(Machine, settings=QUICK)
