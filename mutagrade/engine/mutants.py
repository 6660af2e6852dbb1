"""The mutants of a run: the named ones, the generated ones, or both."""

import re
from collections.abc import Collection, Iterator, Sequence
from contextlib import closing
from fnmatch import fnmatchcase
from typing import get_args

from ..errors import UsageError
from ..exercise.code import Mutant, Unit, Which
from ..exercise.generated import Generator, Mutation, as_mutants
from ..exercise.project import Project
from .cache import ResultCache
from .digests import digest, digest_installation
from .once import Once

_WILDCARD = re.compile(r"[*?]")


class Scope:
    """Which mutants to run."""

    def __init__(self, only: Collection[str] = (), import_time: bool = True) -> None:
        """`only` has ids, names as a report prints them, or patterns for either. It is empty for all."""
        self.only, self.import_time = frozenset(only), import_time
        self._patterns = list(filter(_WILDCARD.search, self.only))

    def has(self, mutant: Mutant) -> bool:
        if not self.only or mutant.id in self.only or mutant.name in self.only:
            return True
        return any(fnmatchcase(mutant.name if "#" in each else mutant.id, each) for each in self._patterns)

    def may_have_any_of(self, unit: Unit) -> bool:
        start = f"{unit.import_name}."
        if not self.only or any(name.startswith(start) or "#" in name for name in self.only):
            return True
        return any(start.startswith(re.split(r"[*?[]", pattern)[0]) for pattern in self._patterns)


class GeneratedMutants:
    """Those that are not in the cache start to be made at once."""

    def __init__(self, cache: ResultCache, project: Project, scope: Scope | None = None) -> None:
        self._cache, self._options = cache, project.mutmut_options
        wanted = filter((scope or Scope()).may_have_any_of, project.units)
        self._units = [unit for unit in wanted if unit.own_lines != frozenset() and "def" in unit.reference]
        self._stored = [cache.get(self._key(unit), list[Mutation]) for unit in self._units]
        missing = [unit for unit, stored in zip(self._units, self._stored, strict=True) if stored is None]
        self._generator = Generator(missing, self._options) if missing else None

    def _key(self, unit: Unit) -> str:
        return digest(digest_installation(), "mutations", unit.reference, self._options)

    def by_unit(self) -> Iterator[list[Mutant]]:
        for unit, mutations in zip(self._units, self._stored, strict=True):
            if mutations is None:
                assert self._generator is not None
                mutations = self._generator.next(unit)
                self._cache.put(self._key(unit), mutations)
            yield list(as_mutants(unit, mutations))

    def close(self) -> None:
        if self._generator:
            self._generator.close()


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
        with closing(GeneratedMutants(self._cache, self._project)) as generated:
            return [mutant for mutants in generated.by_unit() for mutant in mutants]

    def named(self) -> list[Mutant]:
        return [] if self.which == "generated" else list(self._named)

    def mutants(self) -> list[Mutant]:
        mutants = self.named() if self.which == "named" else self.named() + self._generated.get()
        return list(filter(Scope(self.only).has, mutants))
