import pytest

from tests.kit import command
from tests.oversized import CASES


@pytest.mark.parametrize("name", CASES)
def test_input_past_a_limit_is_refused_by_name(name, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    write, line, message = CASES[name]
    write(tmp_path / name)
    said = command(*line.format(name).split()).stderr
    assert message in said and len(said.splitlines()) == 1
