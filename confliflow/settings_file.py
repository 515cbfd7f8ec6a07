"""Reading a TOML file into settings, with errors that say what was meant."""

import dataclasses
import re
import tomllib
import typing
from collections.abc import Collection
from pathlib import Path
from typing import Any, TypeVar

from confliflow.errors import ConfliflowError, suggest
from confliflow.text_files import MAX_TYPED_CHARACTERS, read_text

Settings = TypeVar("Settings")

# For a line that is not TOML: what it holds, and the likely cause.
HINTS = {
    "[“”‘’]": 'Use straight quotation marks (").',
    r"\\": "Write paths with / instead of \\.",
    r"= *\d+,\d": "Write decimals with a point.",
    r"= *(True|False|TRUE|FALSE)\b": "Write true and false in lower case.",
    r"= *[^\W\d]": "Put text in quotation marks.",
}


def read_settings(path: Path, kind: type[Settings]) -> Settings:
    from pydantic import TypeAdapter, ValidationError

    text = read_text(path, MAX_TYPED_CHARACTERS)
    try:
        content = _as_meant(tomllib.loads(text), kind, "", typing.get_type_hints(kind))
        settings = TypeAdapter(kind).validate_python(content)
    except ValidationError as error:
        first = error.errors()[0]
        name = ".".join(str(part + 1 if isinstance(part, int) else part) for part in first["loc"])
        problem = re.sub(r"a dictionary or an instance of \w+", "a table", first["msg"])
        raise ConfliflowError(f"{path}: {name}: {problem}.") from None
    except tomllib.TOMLDecodeError as error:
        raise ConfliflowError(f"{path}: {error}.{_hint(text, str(error))}") from None
    except RecursionError:
        raise ConfliflowError(f"{path} is nested too deeply.") from None
    except ConfliflowError as error:
        raise ConfliflowError(f"{path}: {error}") from None
    return _anchored(settings, path.parent.resolve())


def _hint(text: str, error: str) -> str:
    number = re.search(r"line (\d+)", error)
    line = text.split("\n")[int(number[1]) - 1 if number else -1]
    return next((f" {hint}" for sign, hint in HINTS.items() if re.search(sign, line)), "")


def _as_meant(content: Any, kind: Any, where: str, top: Collection[str]) -> Any:
    """Keys and choices in any case, and one value where a list may stand.

    pydantic can refuse unknown keys too, but cannot say what was meant.
    """
    parts = (kind, *typing.get_args(kind))
    if typing.get_origin(kind) is tuple:
        items = content if isinstance(content, list) else [content]
        return [_as_meant(item, parts[1], where, top) for item in items]
    if isinstance(content, str) and any(typing.get_origin(p) is typing.Literal for p in parts):
        return content.lower()
    table = next(filter(dataclasses.is_dataclass, parts), None)
    if table is None or not isinstance(content, dict):
        return content
    fields, meant = typing.get_type_hints(table), {}
    for written, value in content.items():
        key = written.lower().replace("-", "_")
        if key not in fields:
            hint = "Put it above the first [table]." if key in top else suggest(key, fields)
            raise ConfliflowError(f"unknown setting {where + written!r}. {hint}")
        if key in meant:
            raise ConfliflowError(f"{where + key!r} is set twice.")
        meant[key] = _as_meant(value, fields[key], f"{where}{key}.", top)
    return meant


def _anchored(value: Any, folder: Path, name: str = "") -> Any:
    """Paths are relative to the file, wherever it is run from. So is a `base` that is a folder."""
    if isinstance(value, Path):
        return folder / value.expanduser()
    if name == "base" and value and (place := _anchored(Path(value), folder)).is_dir():
        return str(place)
    if isinstance(value, tuple):
        return tuple(_anchored(item, folder) for item in value)
    if dataclasses.is_dataclass(value) and not isinstance(value, type):
        changed = {key: _anchored(item, folder, key) for key, item in vars(value).items()}
        return dataclasses.replace(value, **changed)
    return value
