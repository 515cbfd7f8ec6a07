import unicodedata

import pytest

from confliflow.coding.events.clauses import scene_of
from confliflow.places.gazetteer import country_of
from confliflow.places.mentions import find_mentions
from confliflow.places.resolve import locate, resolve


def code(text, home=None, language=None):
    site = scene_of(resolve(find_mentions(text), home, (), language))
    return site and site.location and (site.location.region or site.location.country)


@pytest.mark.parametrize(
    ("text", "home", "expected"),
    [
        ("Hubo disparos en Córdoba.", "MX", "MX-VER"),
        ("Hubo disparos en Córdoba.", "AR", "AR-X"),
        ("Hubo disparos en Córdoba.", "CO", "CO-COR"),
        ("Hubo disparos en Córdoba.", None, None),
        ("Hubo disparos en Córdoba, Argentina.", "MX", "AR-X"),
        ("Hubo disparos en Córdoba (Veracruz).", None, "MX-VER"),
        ("Hubo disparos en Santiago.", "CL", "CL-RM"),
        ("Hubo disparos en Santiago.", None, None),
        ("Hubo disparos en Santiago de Cuba.", "CL", "CU-13"),
        ("Hubo disparos en Santiago. Chile está de luto.", None, "CL-RM"),
        ("Hubo disparos en Guadalupe.", "MX", "MX"),
        ("Hubo disparos en Guadalupe. El gobernador de Zacatecas habló.", "MX", "MX-ZAC"),
        ("Hubo disparos en Madrid.", "MX", "ES-MD"),
        ("Hubo disparos en Nueva York.", "HN", "US-NY"),
        ("Hubo disparos en El Salvador.", "MX", "SV"),
        ("Hubo disparos en Lomabrava, Sonora.", None, "MX-SON"),
        ("Houve tiros no Rio de Janeiro.", None, "BR-RJ"),
        ("Shots were fired in South Sudan.", None, "SS"),
        ("WASHINGTON.- Hubo disparos.", None, "US-DC"),
        ("WASHINGTON.- Hubo disparos en el condado de León (Texas).", "NI", "US-TX"),
        ("CULIACÁN.- Hubo disparos.", None, "MX-SIN"),
        ("Ciudad de México.- Hubo disparos en Celaya.", "MX", "MX-GUA"),
        (unicodedata.normalize("NFD", "Hubo disparos en Bogotá."), None, "CO-DC"),
        ("Hubo disparos en Bogota.", None, "CO-DC"),
        ("Mataron a Juan Santiago López.", "CL", None),
        ("El Cártel de Sinaloa atacó en la calle Durango.", "MX", None),
        ("He was shot and flown to Nairobi.", None, None),
    ],
)
def test_namesakes_are_told_apart_or_left_unresolved(text, home, expected):
    assert code(text, home) == expected


def test_the_language_speaks_for_a_small_town():
    assert code("Hubo disparos en Urique.", language="es") == "MX-CHH"
    assert code("Shots were fired in Urique.", language="en") is None


def test_names_and_codes_of_countries_and_regions():
    assert [country_of(name) for name in ("mexico", "México", "MX", "Brasil", "general", None)] == [
        "MX",
        "MX",
        "MX",
        "BR",
        None,
        None,
    ]
    assert locate("Sinaloa") == locate("MX-SIN")
    assert locate("Córdoba") is None
