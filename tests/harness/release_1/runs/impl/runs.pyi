def encode(text: str) -> list[tuple[str, int]]:
    """Return the runs of `text` as (character, length) pairs.

    lossless  Repeating each character by its length gives `text` back.
    maximal   No run is empty, and neighbouring runs have different characters.
    """
