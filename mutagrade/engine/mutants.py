"""The mutants of an exercise's run: the named ones, the generated ones, or both."""

from collections.abc import Collection, Sequence
from contextlib import closing
from typing import get_args

from ..errors import UsageError
from ..exercise.project import Project
from ..mutation.selection import GeneratedMutants, Scope
from ..source.code import Mutant, Which
from .cache import ResultCache
from .once import Once


class MutantSelection:
    """Generating is slow, so it waits until the mutants are asked for."""

    def __init__(
        self, cache: ResultCache, project: Project, named: Sequence[Mutant], which: Which, only: Collection[str] = ()
    ) -> None:
        if which not in get_args(Which):
            raise UsageError(f"mutants={which!r} must be named, generated or all.")
        self.which, self.only = which, sorted(only)
        self._cache, self._project, self._named = cache, project, named
        self._generated = Once(self._generate)

    def _generate(self) -> list[Mutant]:
        with closing(
            GeneratedMutants(self._project.units, self._project.mutmut_options, self._cache.store)
        ) as generated:
            return list(generated)

    def named(self) -> list[Mutant]:
        return [] if self.which == "generated" else list(self._named)

    def mutants(self) -> list[Mutant]:
        mutants = self.named() if self.which == "named" else self.named() + self._generated.get()
        return list(filter(Scope(self.only).has, mutants))
