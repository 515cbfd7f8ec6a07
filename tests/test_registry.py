import json

import pytest

from confliflow.errors import ConfliflowError
from confliflow.registry import MODEL, Event, Registry


@pytest.fixture
def registry(tmp_path):
    return Registry(tmp_path / "models")


@pytest.fixture
def enter(registry, tmp_path):
    def enter(name, action, **more):
        (tmp_path / name).mkdir()
        (tmp_path / name / "weights").write_text(name)
        model = registry.add({MODEL: tmp_path / name}, {})
        return registry.append(Event(action, model.id, "", **more)).model

    return enter


def test_rollbacks_walk_back_through_the_champions(registry, enter):
    first, _, second = enter("a", "promoted"), enter("b", "refused"), enter("c", "promoted")
    third = enter("d", "refused")
    assert registry.champion().id == second
    assert registry.promote().model == registry.champion().id == third
    assert [registry.rollback().model for _ in range(2)] == [second, first]
    with pytest.raises(ConfliflowError, match="no earlier champion"):
        registry.rollback()
    assert registry.promote(second[:6]).model == second
    assert (registry.champion() / MODEL / "weights").read_text() == "c"


def test_only_refused_models_that_never_reigned_are_garbage(registry, enter):
    enter("a", "promoted")
    enter("b", "refused")
    registry.promote()
    registry.rollback()
    never = enter("c", "refused")
    enter("d", "refused")
    assert [folder.name for folder in registry.garbage()] == [never]


def test_a_wrong_promotion_is_explained(registry, enter):
    with pytest.raises(ConfliflowError, match="no model to promote"):
        registry.promote()
    first = enter("a", "promoted")
    with pytest.raises(ConfliflowError, match="is the champion already"):
        registry.promote()
    with pytest.raises(ConfliflowError, match=f"names no one model.*{first}"):
        registry.promote("zz")


def test_only_the_tests_of_the_past_year_count(registry, enter):
    enter("a", "promoted")
    enter("b", "refused", figures={"p": 0.5}, time="2020-01-01T00:00:00+00:00")
    enter("c", "refused", figures={"p": 0.5})
    assert registry.tests_this_year() == 1


def test_a_log_from_a_newer_release_is_refused(registry):
    registry.root.mkdir()
    (registry.root / "log.json").write_text(json.dumps({"format": 99}))
    with pytest.raises(ConfliflowError, match="newer confliflow"):
        registry.champion()
