import unicodedata
from datetime import date, timedelta

import pytest
from hypothesis import given
from hypothesis import strategies as st

from confliflow.coding.events.days import find_day
from confliflow.coding.events.lexicon import first_action

FRIDAY = date(2024, 3, 1)


@pytest.mark.parametrize(
    ("text", "expected", "precision"),
    [
        ("Lo mataron anoche.", "2024-02-29", "day"),
        ("Lo mataron ayer jueves.", "2024-02-29", "day"),
        ("LO MATARON AYER", "2024-02-29", "day"),
        ("Fue antier.", "2024-02-28", "day"),
        ("Fue antes de ayer.", "2024-02-28", "day"),
        ("Fue esta madrugada.", "2024-03-01", "day"),
        ("Fue este viernes.", "2024-03-01", "day"),
        ("Fue el martes pasado.", "2024-02-27", "day"),
        ("Fue el pasado viernes.", "2024-02-23", "day"),
        ("Fue el miércoles.", "2024-02-28", "day"),
        ("Fue el mie\u0301rcoles.", "2024-02-28", "day"),
        ("Fue el martes de la semana pasada.", "2024-02-20", "day"),
        ("Fue el martes 13, en Cali.", "2024-02-13", "day"),
        ("El martes 3 personas murieron.", "2024-02-27", "day"),
        ("Fue el 30 de diciembre.", "2023-12-30", "day"),
        ("Fue el 1 de mayo de 2019.", "2019-05-01", "day"),
        ("Fue hace tres días.", "2024-02-27", "day"),
        ("Foi ontem à noite.", "2024-02-29", "day"),
        ("Foi anteontem.", "2024-02-28", "day"),
        ("Foi na última terça-feira.", "2024-02-27", "day"),
        ("Foi nesta quinta (29).", "2024-02-29", "day"),
        ("Foi na segunda, em Recife.", "2024-02-26", "day"),
        ("Foi há dois dias.", "2024-02-28", "day"),
        ("It was last Friday.", "2024-02-23", "day"),
        ("It was last night.", "2024-02-29", "day"),
        ("It was on Feb. 12, 2023.", "2023-02-12", "day"),
        ("It was on 12 February.", "2024-02-12", "day"),
        ("It was two days ago.", "2024-02-28", "day"),
        ("Fue el fin de semana.", "2024-02-24", "week"),
        ("It was last week.", "2024-02-19", "week"),
        ("Fue el mes pasado.", "2024-02", "month"),
        ("Foi em novembro.", "2023-11", "month"),
        ("Fue en 2019.", "2019", "year"),
        ("La policía informó este viernes que los asesinaron el domingo.", "2024-02-25", "day"),
        ("Lo mataron ayer en la calle 5 de Febrero.", "2024-02-29", "day"),
        ("Cali, 1 de marzo (EFE).- Lo mataron el martes.", "2024-02-27", "day"),
    ],
)
def test_a_time_is_read_against_the_day_of_publication(text, expected, precision):
    when = find_day(text, FRIDAY, first_action(text))
    assert (str(when), when.precision) == (expected, precision)
    assert when.words in unicodedata.normalize("NFC", text)


@pytest.mark.parametrize(
    "text",
    [
        "El juicio será el próximo martes.",
        "La marcha es este sábado.",
        "La marcha es el 8 de marzo.",
        "Fue en Santo Domingo.",
        "Es la segunda vez.",
        "El hermano de Julio murió.",
        "Fue el 30 de febrero de 2023.",
        "Police may arrest him.",
    ],
)
def test_plans_names_and_impossible_days_are_no_time(text):
    assert find_day(text, FRIDAY) is None


def test_without_a_day_of_publication_only_full_dates_are_read():
    assert find_day("Lo mataron ayer.", None) is None
    assert str(find_day("Lo mataron el 3 de abril de 2021.", None)) == "2021-04-03"


@given(
    st.dates(date(1990, 1, 1), date(2025, 12, 31)),
    st.sampled_from(["el martes pasado", "last Tuesday", "na última terça-feira"]),
)
def test_last_tuesday_is_a_tuesday_of_the_seven_days_before(published, words):
    day = find_day(words, published).first
    assert day.weekday() == 1
    assert published - timedelta(7) <= day < published
