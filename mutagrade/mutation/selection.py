"""Which generated mutants a run has."""

import re
from collections.abc import Collection, Iterator, Mapping, Sequence
from fnmatch import fnmatchcase

from ..digests import digest, digest_installation
from ..process.scratch import Scratch
from ..source.code import Mutant, Unit
from ..store import Store
from .generated import Generator, Mutation, as_mutants

_DEFINED = re.compile(r"\b(?:def|class)\s+(\w+)")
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
        """Making a file's mutants is slow, so the text is asked first."""
        if unit.own_lines == frozenset() or "def" not in unit.reference:
            return False
        return not self.only or any(_may_match(pattern, unit) for pattern in self.only)


def _may_match(pattern: str, unit: Unit) -> bool:
    """Only what stands before a wildcard is certain."""
    certain = re.split(r"[*?[]", pattern)[0]
    if "#" not in pattern:
        start = f"{unit.import_name}."
        return certain.startswith(start) or (certain != pattern and start.startswith(certain))
    first_name, *rest = re.split(r"[.#]", certain)
    return any(name == first_name if rest else name.startswith(first_name) for name in _DEFINED.findall(unit.reference))


class GeneratedMutants:
    """Those that are not in the store start to be made at once."""

    def __init__(
        self,
        units: Sequence[Unit],
        options: Mapping[str, list[str]],
        store: Store | None,
        scratch: Scratch | None = None,
    ) -> None:
        self._store, self._options = store, options
        self._units = list(filter(Scope().may_have_any_of, units))
        self._stored = [store.get(self._key(unit), list[Mutation]) if store else None for unit in self._units]
        missing = [unit for unit, stored in zip(self._units, self._stored, strict=True) if stored is None]
        self._generator = Generator(missing, options, scratch) if missing else None

    def _key(self, unit: Unit) -> str:
        return digest(digest_installation(), "mutations", unit.reference, self._options)

    def __iter__(self) -> Iterator[Mutant]:
        for unit, mutations in zip(self._units, self._stored, strict=True):
            if mutations is None:
                assert self._generator is not None
                mutations = self._generator.next(unit)
                if self._store:
                    self._store.try_put(self._key(unit), mutations)
            yield from as_mutants(unit, mutations)

    def close(self) -> None:
        if self._generator:
            self._generator.close()
