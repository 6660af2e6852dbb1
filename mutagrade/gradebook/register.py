"""Ties the submissions, the gradebook's rows and the overrides to the same students."""

from collections import Counter
from collections.abc import Sequence

from ..errors import UsageError
from ..grading.results import GradebookReport, StudentRow
from ..text import one_line
from .export import Gradebook
from .overrides import Override
from .people import Directory, Person


class Register:
    """A student is a position in `students`, to which an override adds anyone who is only in the gradebook."""

    def __init__(self, submitters: Sequence[Person], gradebook: Gradebook | None) -> None:
        self.students, self._gradebook = list(submitters), gradebook
        self._directory = Directory([[each.id] for each in submitters], [each.names for each in submitters])
        self.overrides: dict[int, Override] = {}
        claims = [gradebook.matcher.rows_of(each) if gradebook else [] for each in submitters]
        claimants = Counter(row for rows in claims for row in rows)
        self._rows = [[row for row in rows if claimants[row] == 1] for rows in claims]
        self._claimed = set(claimants)

    def _through_gradebook(self, gradebook: Gradebook, name: str) -> set[int]:
        found = set()
        for row in gradebook.matcher.named(name):
            if row not in self._claimed:
                self._claimed.add(row)
                entry = gradebook.people[row]
                self.students.append(Person(entry.label, (entry.name,), entry.own_id))
                self._rows.append([row])
            found |= {student for student, rows in enumerate(self._rows) if row in rows}
        return found

    def _students_called(self, name: str) -> set[int]:
        labels = {at for at, student in enumerate(self.students) if student.label in (name, name.removeprefix("'"))}
        if found := self._directory.by_id(name):
            return labels or found
        found = labels or self._directory.by_name(name)
        if self._gradebook is None:
            return found
        has_namesake = len(self._gradebook.matcher.named(name)) > 1  # who may have handed nothing in
        return self._through_gradebook(self._gradebook, name) if has_namesake or not found else found

    def add(self, override: Override) -> None:
        """Raises UsageError unless it is for exactly one student."""
        found, name = self._students_called(override.student), one_line(override.student, 80)
        if not found:
            where = "the submissions or the gradebook" if self._gradebook else "the submissions"
            fix = "" if self._gradebook else ", or add --gradebook for a student who handed nothing in"
            raise UsageError(
                f"{override.place}: {name!r} is not among {where}. Use a name or an id from grades.csv{fix}."
            )
        if len(found) > 1:
            fits = one_line("; ".join(self.students[each].label for each in sorted(found)))
            raise UsageError(f"{override.place}: {name!r} fits several students ({fits}). Use the id.")
        earlier = self.overrides.setdefault(found.pop(), override)
        if earlier.score != override.score:
            raise UsageError(f"{override.place}: {name!r} has another score at {earlier.place}. Keep one.")

    def filled_gradebook(self, rows: Sequence[StudentRow]) -> tuple[bytes, GradebookReport, list[str]]:
        """The file, what it holds, and warnings. `rows` are those of `students`."""
        gradebook, scores, warnings = self._gradebook, {}, []
        assert gradebook is not None
        for row, positions in zip(rows, self._rows, strict=True):
            for position in positions:
                if row.score is None:
                    warnings.append(f"{row.student} was not graded, so that cell of the gradebook stays as it was.")
                elif gradebook.is_excused(position) and not row.override:
                    warnings.append(f"{row.student} is excused in the gradebook, and stays so.")
                else:
                    scores[position] = row.score
        report = GradebookReport(
            one_line(gradebook.column),
            gradebook.points,
            filled=len(scores),
            no_submission=tuple(each.label for at, each in enumerate(gradebook.people) if at not in self._claimed),
            no_row=tuple(row.student for row, positions in zip(rows, self._rows, strict=True) if not positions),
        )
        return gradebook.filled(scores), report, [*gradebook.warnings, *gradebook.losses(scores), *warnings]
