"""Which encoding a user's text file is in."""

ENCODINGS = ("utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "cp1252")


def detect_encoding(content: bytes) -> str | None:
    """One of those that editors and spreadsheets write, or None if `content` is not text."""
    import chardet

    return chardet.detect(content or b" ", include_encodings=ENCODINGS)["encoding"]
