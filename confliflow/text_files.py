"""Text files as editors and spreadsheets save them, within limits that bound the memory."""

import gzip
import io
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import IO

from confliflow.errors import ConfliflowError
from confliflow.files import open_bytes

# Larger files come from programs, not spreadsheets: they are streamed, as UTF-8.
MAX_DECODED_BYTES = 100_000_000
MAX_CHARACTERS = 200_000_000  # of a line, or of a file that is read whole
MAX_TYPED_CHARACTERS = 1_000_000  # of a project file or a keyword list


def read_text(path: Path, limit: int = MAX_CHARACTERS) -> str:
    """A whole file, with `\\n` at the ends of its lines."""
    with _open(path) as file:
        return _within(limit, file.read(limit + 1), path).replace("\r\n", "\n").replace("\r", "\n")


def read_lines(path: Path) -> Iterator[str]:
    """Each line, with its ending as it was written."""
    with _open(path) as file:
        for number, line in enumerate(iter(partial(file.readline, MAX_CHARACTERS + 1), ""), 1):
            yield _within(MAX_CHARACTERS, line, f"{path}, line {number},")


def _within(limit: int, text: str, what: object) -> str:
    if len(text) > limit:
        raise ConfliflowError(f"{what} has over {limit:,} characters, which is the limit.")
    return text


@contextmanager
def _open(path: Path) -> Iterator[IO[str]]:
    try:
        if path.suffix.lower() == ".gz" or path.stat().st_size > MAX_DECODED_BYTES:
            with io.TextIOWrapper(open_bytes(path), "utf-8-sig", newline="") as file:
                yield file
        else:
            from bs4 import UnicodeDammit

            decoded = UnicodeDammit(path.read_bytes(), user_encodings=["utf-8", "windows-1252"])
            yield io.StringIO(decoded.unicode_markup, newline="")
    except UnicodeError:
        raise ConfliflowError(f"{path} is not valid UTF-8. Save it as UTF-8.") from None
    except (gzip.BadGzipFile, EOFError, zlib.error) as error:
        raise ConfliflowError(f"{path} is damaged or not a .gz file: {error}") from None
