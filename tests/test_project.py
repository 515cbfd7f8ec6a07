import re

import pytest

from confliflow.errors import ConfliflowError
from confliflow.project import Config, init_project, load_project


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("[pretrain]\nstpes = 5", "unknown setting 'pretrain.stpes'. Did you mean 'steps'"),
        ("[trian]\nepochs = 5", "unknown setting 'trian'. Did you mean 'train'"),
        ("[train]\nfiles = ['a']", "Put it above the first"),
        ("[train]\nepochs = 'many'", "train.epochs: Input should be a valid integer"),
        ("[train]\nepochs = 0", "epochs is 0, but must be at least 1"),
        ("title = “Notas”", "Use straight quotation marks"),
        ('files = ["C:\\Users\\notas.csv"]', "Write paths with /"),
        ("[crawl]\ndelay = 1,5", "Write decimals with a point"),
        ("[labels]\nfile = labels.csv", "Put text in quotation marks"),
        ("title = 'a'\nTitle = 'b'", "'title' is set twice"),
        ("[[sources]]\nname = 'a'", "sources.1.url: Field required"),
        ("[[sources]]\nurl = 'file:///a'", "not an http:// or https:// address"),
        (
            "[[sources]]\nurl = 'http://a.test'\ntimezone = 'America/Bogotá'",
            "Did you mean 'America/Bogota'",
        ),
        ("[[sources]]\nurl = 'http://a.test'\nselectors.text = 'div['", "not a valid CSS selector"),
        ('[crawl]\ncontact = "a\\r\\nX-Other: b"', "contact must be"),
        ("[schedule]\ndaily = '0 25 * * *'", "schedule.daily: '0 25 . . .' is not a cron line"),
        ("[schedule]\nretrain = 'weekly'", "It needs five fields"),
        ("[gate]\nyearly_risk = 5", "must be between 0 and 1"),
        ("[alerts]\nwebhook = 'file:///a'", "alerts.webhook is not an http"),
        ("[compute]\ndask = 'node1'", "not a scheduler's address"),
        ("title = ", "confliflow.toml: Invalid value"),
    ],
)
def test_a_mistake_in_the_project_file_is_named(tmp_path, content, message):
    (tmp_path / "confliflow.toml").write_text(content)
    with pytest.raises(ConfliflowError, match=message):
        load_project(tmp_path)


def test_every_line_of_the_template_is_valid_and_shows_the_default(tmp_path):
    path = init_project(tmp_path)
    path.write_text(re.sub(r"^# (?=\w+ = |\[)", "", path.read_text(), flags=re.M), "utf-8-sig")
    config, default = load_project(tmp_path).config, Config()
    assert config.sources[0].sections == ("policiaca",)
    assert config.labels.file == tmp_path / "labels.csv"
    for table in ("train", "schedule", "retrain", "gate"):
        assert getattr(config, table) == getattr(default, table)
    assert (config.filter.min_relevant, config.filter.min_ratio) == (
        default.filter.min_relevant,
        default.filter.min_ratio,
    )
    with pytest.raises(ConfliflowError, match="exists already"):
        init_project(tmp_path)
