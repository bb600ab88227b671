"""Text that others wrote, made safe to put in a prompt or on a terminal."""


def one_line(text: str) -> str:
    """Without line breaks, control codes or runs of spaces."""
    if not text.isprintable():
        text = "".join(character if character.isprintable() else " " for character in text)
    return " ".join(text.split())


def clip(text: str, most_bytes: int) -> str:
    """The start of the text, on one line. Bytes follow a count of tokens more closely than characters do."""
    return one_line(text.lstrip()[: 2 * most_bytes]).encode()[:most_bytes].decode(errors="ignore").rstrip()
