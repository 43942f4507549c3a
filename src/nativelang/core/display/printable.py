"""Users' text, made safe for a terminal or a card."""


def printable(text: str) -> str:
    """The text with a space for each control character, which a terminal would obey."""
    return "".join(character if character.isprintable() else " " for character in text)


def printable_lines(text: str) -> str:
    return "\n".join(map(printable, text.split("\n")))
