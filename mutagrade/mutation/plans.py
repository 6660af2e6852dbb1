"""What the baseline says about one mutant. It decides where to look for a killer, and never the status."""

from typing import NamedTuple

from ..source.code import Edit, Mutant
from ..source.outline import Definition
from ..source.statements import Outline
from ..suite.baseline import Baseline, Reach


class Plan(NamedTuple):
    mutant: Mutant
    lines: range  # of which one must run for it to matter
    reach: Reach
    around: Definition | None
    changes_definition: bool  # such as a default, which takes effect as the function is defined

    @classmethod
    def of(cls, mutant: Mutant, outline: Outline, baseline: Baseline) -> "Plan":
        edit = mutant.edits[0]
        site = outline.site_of(edit)
        lines = site.uses or site.lines
        return cls(
            mutant, lines, baseline.reach(edit.unit, lines), outline.definition_at(edit.reference_line), bool(site.uses)
        )

    @property
    def edit(self) -> Edit:
        return self.mutant.edits[0]

    @property
    def needs_import(self) -> bool:
        """A process that has imported the original holds what that made."""
        return self.changes_definition or self.reach.on_import or self.around is None
