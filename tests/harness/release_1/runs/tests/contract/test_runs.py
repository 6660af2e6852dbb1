from hypothesis import given

from impl.runs import encode
from strategies.texts import texts


def test_worked_example():
    # WHY: Equal neighbours form one run, and a different character starts the next.
    # KIND: unit, smoke
    # CATCHES: m02
    assert encode("aaab") == [("a", 3), ("b", 1)]


def test_a_character_can_come_back():
    # WHY: A run is a stretch of the text, so one character can have several.
    # KIND: boundary
    # CATCHES: m01
    assert encode("abbaa") == [("a", 1), ("b", 2), ("a", 2)]


@given(texts())
def test_decoding_gives_the_text_back(text):
    # WHY: An encoding that loses anything is useless, whatever the text.
    # KIND: property
    # CATCHES: m01
    assert "".join(character * length for character, length in encode(text)) == text
