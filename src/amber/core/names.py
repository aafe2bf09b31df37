"""The names that users give to samples, assemblies and bins."""

import re
import unicodedata
from hashlib import sha256
from urllib.parse import quote

LONGEST_STEM = 240


def tidy(name: str) -> str:
    """One spelling of its accents, and single spaces."""
    return " ".join(unicodedata.normalize("NFC", name).split())


def encoded(name: str) -> str:
    """Safe in a command and as a file's name, and distinct if the given name is.

    Every byte is percent-encoded but letters, digits, `_`, and a `.` or `-` that does not come first. The
    pipeline's `encoded` follows the same rule, and a test holds the two together.
    """
    return re.sub(r"^[.-]|~", lambda found: f"%{ord(found[0]):02X}", quote(name, safe=""))


def file_stem(name: str) -> str:
    """Encoded and, if that is too long for a file system, cut and told apart by a hash."""
    if len(stem := encoded(name)) <= LONGEST_STEM:
        return stem
    return f"{stem[: LONGEST_STEM - 20]}-{sha256(name.encode()).hexdigest()[:16]}"
