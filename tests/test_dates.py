import pytest

from confliflow.dates import read_day


@pytest.mark.parametrize(
    ("text", "day"),
    [
        ("Publicado em 03/04/2024 10:15", "2024-04-03"),
        ("12 de out. de 2023", "2023-10-12"),
        ("2024-03-04", "2024-03-04"),
        ("Miércoles, 1º de marzo del 2023", "2023-03-01"),
        ("March 4th, 2024", "2024-03-04"),
        ("04-Mar-24", "2024-03-04"),
        ("2024-04-01T02:30:00Z", "2024-03-31"),
        ("2024-04-01T00:00:00Z", "2024-04-01"),
        ("Mon, 01 Apr 2024 02:30:00 GMT", "2024-03-31"),
        ("2023/07", "None"),
        ("julio de 2023", "None"),
        ("© 2024", "None"),
        ("31/02/2024", "None"),
        ("2160-07-07", "None"),
    ],
)
def test_days_of_a_mexican_outlet(text, day):
    assert str(read_day(text, True, "America/Mexico_City")) == day


def test_an_ambiguous_date_is_not_guessed():
    assert read_day("03/04/2024") is None
    assert str(read_day("03/14/2024")) == "2024-03-14"
