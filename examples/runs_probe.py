"""Finds the smallest input on which a candidate breaks the contract."""

from itertools import pairwise, product
from types import ModuleType

from mutagrade.probe import Probe, Trial

Runs = list[tuple[str, int]]


class RunsProbe(Probe[str, Runs]):
    def cases(self, bound: int | None) -> list[str]:
        """Every text of up to `bound` letters, shortest first."""
        longest = 5 if bound is None else bound
        return ["".join(letters) for length in range(longest + 1) for letters in product("abA", repeat=length)]

    def observe(self, module: ModuleType, text: str) -> Runs:
        """Runs in the candidate's process. If the candidate raises, the harness reports that."""
        runs: Runs = module.encode(text)
        return runs

    def explain(self, text: str, runs: Runs, reference: Runs) -> list[str]:
        """The clauses that `runs` breaks."""
        broken = []
        if "".join(character * length for character, length in runs) != text:
            broken.append("lossless")
        has_empty_run = any(length < 1 for _, length in runs)
        has_split_run = any(left[0] == right[0] for left, right in pairwise(runs))
        if has_empty_run or has_split_run:
            broken.append("maximal")
        return broken

    def as_test(self, trial: Trial[str, Runs], clause: str) -> str:
        """The body of a test that shows the fault."""
        return f"assert encode({trial.case!r}) == {trial.reference!r}"


probe = RunsProbe()
