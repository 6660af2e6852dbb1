"""How a mutant differs from the reference. Only authors' reports use this."""

from difflib import unified_diff

from ..exercise.code import Edit, Mutant
from ..exercise.project import Project


def main_edit(project: Project, mutant: Mutant) -> Edit:
    """For a mutant that could not be built, an edit that changes nothing."""
    return mutant.edits[0] if mutant.edits else Edit.between(project.units[0], project.units[0].reference)


def diff_of(project: Project, mutant: Mutant) -> list[str]:
    edit = main_edit(project, mutant)
    lines = unified_diff(edit.unit.reference.splitlines(), edit.source.text.splitlines(), lineterm="", n=2)
    return list(lines)[2:]  # without the two file names
