"""Reading a TOML file into settings, with errors that say what was meant."""

import dataclasses
import re
import tomllib
import typing
from pathlib import Path
from typing import Any, TypeVar

from confliflow.errors import ConfliflowError, suggest
from confliflow.files import decode

Settings = TypeVar("Settings")


def read_settings(path: Path, kind: type[Settings]) -> Settings:
    from pydantic import TypeAdapter, ValidationError

    try:
        content = tomllib.loads(decode(path.read_bytes()))
        _refuse_unknown(content, kind, "")
        settings = TypeAdapter(kind).validate_python(content)
    except ValidationError as error:
        first = error.errors()[0]
        name = ".".join(str(part + 1 if isinstance(part, int) else part) for part in first["loc"])
        problem = re.sub(
            r"a valid tuple|a dictionary or an instance of \w+", _toml_word, first["msg"]
        )
        raise ConfliflowError(f"{path}: {name}: {problem}.") from None
    except (tomllib.TOMLDecodeError, RecursionError, ConfliflowError) as error:
        raise ConfliflowError(f"{path}: {error}") from None
    return _anchored(settings, path.parent.resolve())


def _toml_word(match: re.Match[str]) -> str:
    return "a list in [brackets]" if "tuple" in match[0] else "a table"


def _refuse_unknown(content: Any, kind: Any, where: str) -> None:
    """pydantic can refuse unknown keys too, but cannot say what was meant."""
    for item in content if isinstance(content, list) else ():
        _refuse_unknown(item, kind, where)
    table = next(filter(dataclasses.is_dataclass, (kind, *typing.get_args(kind))), None)
    if table is None or not isinstance(content, dict):
        return
    fields = typing.get_type_hints(table)
    for key, value in content.items():
        if key not in fields:
            is_misplaced = where and key in (
                "title",
                "note",
                "files",
                "corpus",
                "pool",
                "pairs",
                "metric",
            )
            hint = "Put it above the first [table]." if is_misplaced else suggest(key, fields)
            raise ConfliflowError(f"unknown setting {where + key!r}. {hint}")
        _refuse_unknown(value, fields[key], f"{where}{key}.")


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
