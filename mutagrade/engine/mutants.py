"""The mutants of a run: the named ones, the generated ones, or both."""

from collections.abc import Sequence
from typing import get_args

from ..errors import UsageError
from ..exercise.code import Mutant, Which
from ..exercise.generated import Mutation, as_mutants, generate_mutations
from ..exercise.project import Project
from .cache import ResultCache
from .digests import digest, digest_installation
from .once import Once


class MutantSelection:
    """Generating is slow, so it waits until the mutants are asked for."""

    def __init__(self, cache: ResultCache, project: Project, named: Sequence[Mutant], which: Which) -> None:
        if which not in get_args(Which):
            raise UsageError(f"mutants={which!r} must be named, generated or all.")
        self.which = which
        self._cache, self._project, self._named = cache, project, named
        self._generated = Once(self._generate)

    def _generate(self) -> list[Mutant]:
        project = self._project
        key = digest(digest_installation(), project.units, project.mutmut_options)
        mutations = self._cache.fetch(key, dict[str, list[Mutation]], lambda: generate_mutations(project))
        return list(as_mutants(project, mutations))

    def mutants(self) -> list[Mutant]:
        named = [] if self.which == "generated" else list(self._named)
        return named if self.which == "named" else named + self._generated.get()
