"""A crawl of many loopback hosts, beside a plain Scrapy and newspaper3k spider.

python benchmarks/crawling.py PAGES [HOSTS] [PAGES_PER_HOST]

PAGES is a folder of saved pages with their `gold.jsonl`. Each host answers after 50 ms.
"""

import gzip
import json
import subprocess
import sys
import tempfile
import threading
import time
from contextlib import ExitStack
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

LATENCY = 0.05


class Host(ThreadingHTTPServer):
    request_queue_size = 128
    pages: dict[str, bytes]


class Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"

    def do_GET(self) -> None:
        time.sleep(LATENCY)
        body = self.server.pages.get(self.path, b"")
        self.send_response(200 if body else 404)
        self.send_header("Content-Type", "text/xml" if self.path.endswith(".xml") else "text/html")
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body)

    def log_message(self, *_: object) -> None:
        pass


def main() -> None:
    folder = Path(sys.argv[1])
    hosts, each = map(int, sys.argv[2:] or (20, 100))
    gold = [json.loads(line) for line in (folder / "gold.jsonl").read_text().splitlines()]
    saved = [
        (g["language"], gzip.decompress((folder / f"{g['id']}.html.gz").read_bytes()))
        for g in gold
        if g["language"] in ("es", "pt", "en")
    ]
    with ExitStack() as stack:
        sitemaps = []
        for number in range(hosts):
            host = stack.enter_context(Host((f"127.0.0.{number + 2}", 0), Handler))
            address = "http://{}:{}".format(*host.server_address)
            chosen = (saved[(number * each + n) % len(saved)] for n in range(each))
            host.pages = {
                f"/{language}/una-nota-con-su-titular-{n}": body
                for n, (language, body) in enumerate(chosen)
            }
            entries = "".join(f"<url><loc>{address}{path}</loc></url>" for path in host.pages)
            host.pages["/sitemap.xml"] = f"<urlset>{entries}</urlset>".encode()
            threading.Thread(target=host.serve_forever, daemon=True).start()
            stack.callback(host.shutdown)
            sitemaps.append(f"{address}/sitemap.xml")
        out = Path(stack.enter_context(tempfile.TemporaryDirectory()))
        commands = {
            "confliflow": ["-m", "confliflow", "crawl", "--delay", "0", "-o"],
            "plain": [Path(__file__).parent / "peers" / "plain_spider.py"],
        }
        for name, command in commands.items():
            start = time.perf_counter()
            subprocess.run([sys.executable, *command, out / f"{name}.jsonl", *sitemaps], check=True)
            seconds = time.perf_counter() - start
            with (out / f"{name}.jsonl").open() as rows:
                articles = sum(bool(json.loads(row)["text"]) for row in rows)
            print(f"{name:11}{seconds:6.1f} s, {articles:,} articles of {hosts * each:,} pages")


if __name__ == "__main__":
    main()
