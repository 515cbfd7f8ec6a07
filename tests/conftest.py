import os

os.environ["HF_HUB_OFFLINE"] = "1"

import logging

import pytest
from hypothesis import settings

from confliflow.demo.writer import labelled_briefs
from tests.kit import Site, build_encoder, save

settings.register_profile("seeded", derandomize=True, max_examples=40, deadline=None, database=None)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def encoders(tmp_path_factory):
    root = tmp_path_factory.mktemp("encoders")
    return {
        family: build_encoder(family, root / family)
        for family in ("bert", "distilbert", "xlm-roberta")
    }


@pytest.fixture(scope="session")
def tiny(encoders):
    return encoders["bert"]


@pytest.fixture(params=["bert", "distilbert", "xlm-roberta"])
def any_encoder(request, encoders):
    return encoders[request.param]


@pytest.fixture(scope="session")
def briefs(tmp_path_factory):
    """A label file of synthetic briefs, which also serves as a corpus."""
    return save(tmp_path_factory.mktemp("briefs") / "briefs.jsonl", labelled_briefs(120))


@pytest.fixture
def fp32(monkeypatch):
    """For comparisons that bf16's rounding would blur."""
    monkeypatch.setattr("confliflow.modeling.hardware.has_fast_bf16", lambda: False)


@pytest.fixture
def site():
    with Site() as served:
        yield served


@pytest.fixture
def other_site():
    with Site() as served:
        yield served


@pytest.fixture(autouse=True)
def visible_log(monkeypatch):
    monkeypatch.setattr(logging.getLogger("confliflow"), "propagate", True)
