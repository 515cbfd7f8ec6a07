import pytest

from confliflow.demo.writer import labelled_briefs
from confliflow.flows.server import prefect_api
from tests.kit import save

SETTINGS = """
[labels]
file = "labels.csv"
[crawl]
delay = 0
[pretrain]
base = "{base}"
steps = 3
batch_tokens = 256
[train]
epochs = 1
"""


@pytest.fixture(scope="package")
def prefect(tmp_path_factory):
    """One real server for these tests, and for the commands that they start."""
    with pytest.MonkeyPatch.context() as patch:
        patch.delenv("PREFECT_API_URL", raising=False)
        with prefect_api(tmp_path_factory.mktemp("prefect")):
            from prefect.settings import get_current_settings

            api = get_current_settings().api
            patch.setenv("PREFECT_API_URL", api.url)
            patch.setenv("PREFECT_API_AUTH_STRING", api.auth_string.get_secret_value())
            yield api.url


@pytest.fixture
def make_project(tmp_path, tiny):
    def make(head='files = ["articles.csv"]', name="project"):
        folder = tmp_path / name
        save(folder / "labels.csv", labelled_briefs(60))
        save(
            folder / "articles.csv",
            [{"title": "", "text": row["text"]} for row in labelled_briefs(40, seed=5)],
        )
        (folder / "confliflow.toml").write_text(head + SETTINGS.format(base=tiny))
        return folder

    return make
