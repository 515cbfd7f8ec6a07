import datetime
import ipaddress
import ssl

import pytest
from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec
from scrapy.resolver import dnscache
from scrapy.settings import default_settings

from confliflow import crawl
from confliflow.crawlers.spider import SETTINGS, PublicResolver
from confliflow.settings import CrawlSettings
from tests.kit import Site, feed


@pytest.mark.parametrize(
    ("host", "address", "allowed"),
    [
        ("sub.a.test", "127.0.0.1", False),
        ("sub.a.test", "10.1.2.3", False),
        ("sub.a.test", "169.254.0.9", False),
        ("sub.a.test", "100.64.0.1", False),
        ("sub.a.test", "93.184.216.34", True),
        ("a.test", "10.1.2.3", True),
    ],
)
def test_a_private_address_needs_a_named_host(monkeypatch, host, address, allowed):
    """The answer is put in Scrapy's DNS cache, so nothing is looked up and nothing connects."""
    resolver, outcome = PublicResolver(None, 10, 1), []
    monkeypatch.setattr(PublicResolver, "named", {"a.test"})
    monkeypatch.setitem(dnscache, host, address)
    resolver.getHostByName(host).addCallbacks(
        outcome.append, lambda error: outcome.append(error.type)
    )
    assert outcome == [address if allowed else PermissionError]


def test_a_named_host_is_reached_through_the_resolver(site, tmp_path):
    site.publish("/a")
    site.pages["/rss"] = feed(["/a"])
    tally = crawl(
        f"http://localhost:{site.server_port}/rss", tmp_path / "out.csv", CrawlSettings(delay=0)
    )
    assert tally.rows_out == 1


def test_scrapy_knows_every_setting_that_we_give_it():
    assert SETTINGS.keys() | {"TWISTED_DNS_RESOLVER"} <= vars(default_settings).keys()


def test_a_certificate_is_verified(tmp_path, monkeypatch):
    key, now = ec.generate_private_key(ec.SECP256R1()), datetime.datetime.now(datetime.UTC)
    name = x509.Name.from_rfc4514_string("CN=127.0.0.1")
    day = datetime.timedelta(1)
    certificate = (
        x509.CertificateBuilder(name, name, key.public_key(), 1, now - day, now + day)
        .add_extension(
            x509.SubjectAlternativeName([x509.IPAddress(ipaddress.ip_address("127.0.0.1"))]), False
        )
        .sign(key, hashes.SHA256())
    )
    pem, path = serialization.Encoding.PEM, tmp_path / "own.pem"
    secret = key.private_bytes(pem, serialization.PrivateFormat.PKCS8, serialization.NoEncryption())
    path.write_bytes(certificate.public_bytes(pem) + secret)
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(path)
    site = Site()
    site.socket = context.wrap_socket(site.socket, server_side=True)
    site.publish("/a")
    site.pages["/rss"] = feed(["/a"])
    arguments = (
        f"https://127.0.0.1:{site.server_port}/rss",
        tmp_path / "out.csv",
        CrawlSettings(delay=0),
    )
    with site:
        assert crawl(*arguments).figures["sources"][0]["status"] == "failed"
        assert site.requests == []
        monkeypatch.setenv("SSL_CERT_FILE", str(path))
        assert crawl(*arguments).rows_out == 1
