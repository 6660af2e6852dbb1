"""The cases or tests of an exercise that come to a mutant's line, from one run of its marked reference."""

from collections.abc import Mapping

from ..exercise.project import Project
from ..grading.reach import cases_that_reach
from ..runner.protocol import Reached
from ..source.code import Edit
from ..source.statements import first_places, site_of


def first_place_by_module(project: Project) -> dict[str, int]:
    return dict(zip((unit.module for unit in project.units), first_places(project.units), strict=True))


def positions_reaching(edit: Edit, marked: Mapping[str, int], reached: Reached | None) -> list[int] | None:
    """None if any of them may notice the edit."""
    site = site_of(edit)
    if site.uses or edit.unit.module not in marked or reached is None:
        return None
    places = {marked[edit.unit.module] + line for line in site.starts}
    return cases_that_reach(places, reached.on_import, reached.by_cases)
