"""Bytes to text."""

from charset_normalizer import from_bytes


def decode(content: bytes) -> str:
    """Text as an editor, PowerShell or Excel saves it; empty for what is not text."""
    return str(from_bytes(content, cp_isolation=["utf_8", "utf_16", "cp1252"], threshold=1.0).best() or "")
