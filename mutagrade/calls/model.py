"""A call, where it came from, and what of the reference it may use."""

from typing import Literal

from msgspec import Struct, field

DEFAULT_TOLERANCE = 1e-6
LONGEST_CALL = 2000  # characters
MOST_STEPS = 60  # that are recorded of one test

# test: a test makes it. strategy: the author's strategy drew it. spare: likewise, and kept only for a new branch.
# remix: the tests' method calls in another order. guess: nobody has vouched for it.
Origin = Literal["test", "strategy", "spare", "remix", "guess"]


class Call(Struct, frozen=True):
    name: str  # of the function or class
    text: str  # one line of statements; the answer is the value of the last
    origin: Origin = "test"
    choices: bytes = b""  # from which its strategy draws it again

    @property
    def size(self) -> tuple[int, str]:
        """Shorter is smaller."""
        return len(self.text), self.text


class Step(Struct, frozen=True):
    """One statement of a call. `scripts.variable` marks the objects in it."""

    text: str
    makes: int | None = None  # the object that it returns
    imports: tuple[str, ...] = ()
    has_value: bool = True  # false for an assignment
    member: str = ""  # the method or attribute that it uses


class TestCall(Struct, frozen=True):
    """What a test did with the reference."""

    __test__ = False  # to pytest

    call: Call
    raised: str = ""
    can_repeat: bool = True  # false if an argument cannot be written as Python, so that the text is only to read
    step: Step | None = None  # the last one, if it is about objects of one class alone


class Interface(Struct, frozen=True):
    """The reference's names that a solution owes."""

    functions: tuple[str, ...] = ()
    classes: tuple[str, ...] = ()
    constants: tuple[str, ...] = ()
    attributes: tuple[str, ...] = ()  # what the tests read from objects
    makers: dict[str, tuple[str, ...]] = field(default_factory=dict)  # by class: the methods hinted to return one
    homes: dict[str, str] = field(default_factory=dict)  # by name: its module, where others may have that name too
    owes_messages: bool = False  # those of the exceptions that it raises on purpose

    @property
    def names(self) -> tuple[str, ...]:
        return (*self.functions, *self.classes, *self.constants)

    def names_in(self, module: str) -> list[str]:
        return [name for name in self.names if self.homes.get(name, module) == module]


class Rule(Struct, frozen=True):
    """What the judge needs to know of an entry in inputs.py."""

    tolerance: float = DEFAULT_TOLERANCE
    has_view: bool = False
    has_accept: bool = False
    in_place: bool = False
