"""What `gradescope` tells the autograder that it packs."""

from typing import Literal

from msgspec import Struct


class BundleSettings(Struct):
    exercise: str  # a bundled id, a folder in the bundle, or a module of `course`
    points: float
    ref_deps: Literal["failing", "all"] | list[str] | None
    seed: int
    lenient: bool | None
    course: str | None = None  # a folder in the bundle
