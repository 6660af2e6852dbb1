"""Never joins neighbours."""


def encode(text: str) -> list[tuple[str, int]]:
    return [(character, 1) for character in text]  # FAULT: "aa" is one run
