"""What the tests build their examples from. All text is synthetic."""

import json
import os
import random
import shutil
import subprocess
import sys
import threading
import time
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import psutil
import pyarrow as pa
import pytest

from confliflow.demo.writer import labelled_briefs
from confliflow.tables import read_table, write_table

WORDS = """agua barrio calle campo casa centro ciudad colonia comercio consejo costa escuela familia
frontera fuerza gente gobierno grupo historia hora iglesia informe jornada lugar madre mercado mesa
momento mujer mundo noche obra orden padre parque parte plaza pueblo puente puerta puerto región
reunión ruta semana sierra tarde tierra trabajo valle vecino ventana viaje zona""".split()  # noqa: SIM905


def prose(seed, words=120):
    dice = random.Random(seed)
    sentences = (
        " de la ".join(" ".join(dice.sample(WORDS, 4)) for _ in range(2))
        for _ in range(words // 10)
    )
    return " ".join(sentence.capitalize() + "." for sentence in sentences)


def save(path, rows):
    write_table(path, pa.Table.from_pylist(rows))
    return path


def load(path):
    return read_table(path, ()).to_pylist()


def page(title="Titular de la nota", body=None, head="", byline=""):
    paragraphs = [prose(title), prose(title + "2")] if body is None else body
    return (
        f"<html><head><title>{title} | Diario</title>{head}</head><body>"
        '<nav><a href="/">Inicio</a></nav>'
        f"<article><h1>{title}</h1>{byline}{''.join(f'<p>{p}</p>' for p in paragraphs)}</article>"
        "<footer>© 2024 Diario</footer></body></html>"
    )


def listing(paths, more=""):
    links = "".join(
        f'<h2><a href="{path}">Un titular que lleva a {path}</a></h2>' for path in paths
    )
    return f"<html><body><main>{links}{more}</main></body></html>"


def sitemap(urls):
    return f"<urlset>{''.join(f'<url><loc>{url}</loc></url>' for url in urls)}</urlset>"


def feed(urls):
    return f"<rss><channel>{''.join(f'<item><link>{url}</link></item>' for url in urls)}</channel></rss>"


class Site(ThreadingHTTPServer):
    """A loopback site. A page is a body, (status, headers, body), or a function that gives one."""

    request_queue_size = 64

    def __init__(self):
        super().__init__(("127.0.0.1", 0), Handler)
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.pages, self.requests, self.times, self.agents = {}, [], [], set()

    def __enter__(self):
        threading.Thread(target=self.serve_forever, args=(0.02,), daemon=True).start()
        return self

    def __exit__(self, *error):
        self.shutdown()
        self.server_close()

    def handle_error(self, request, address):
        pass  # clients hang up on purpose

    def publish(self, *paths):
        self.pages |= {path: page(f"Nota {path}") for path in paths}
        return [self.url + path for path in paths]


class Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        self.server.requests.append(self.path)
        self.server.times.append(time.monotonic())
        self.server.agents.add(self.headers["User-Agent"])
        answer = self.server.pages.get(self.path, (404, {}, ""))
        answer = answer() if callable(answer) else answer
        status, headers, body = answer if isinstance(answer, tuple) else (200, {}, answer)
        body = body.encode() if isinstance(body, str) else body
        self.send_response(status)
        for name, value in {
            "Content-Type": "text/html",
            "Content-Length": len(body),
            **headers,
        }.items():
            self.send_header(name, str(value))
        self.end_headers()
        self.wfile.write(body)

    def log_message(self, *_):
        pass


class Webhook(Site):
    """Keeps the JSON that is posted to it."""

    def __init__(self):
        super().__init__()
        self.RequestHandlerClass, self.posts = PostHandler, []
        self.pages["/"] = "ok"


class PostHandler(Handler):
    def do_POST(self):
        self.server.posts.append(json.loads(self.rfile.read(int(self.headers["Content-Length"]))))
        self.do_GET()


def command(*arguments, env=None, code=None):
    """Run the command in a new process, after `code` if there is any."""
    start = (
        ["-c", f"{code}\nfrom confliflow.cli import main; main()"] if code else ["-m", "confliflow"]
    )
    return subprocess.run(
        [sys.executable, *start, *map(str, arguments)],
        capture_output=True,
        text=True,
        env=os.environ | (env or {}),
        timeout=600,
        check=False,
    )


def killed_before_renaming(fragment, after=0):
    """Code that sends its own process SIGKILL just before a file with such a path is put in place."""
    return f"""
import itertools, os, signal, sys
count = itertools.count()
def hook(event, arguments):
    if event == "os.rename" and {fragment!r} in str(arguments[1]) and next(count) == {after}:
        os.kill(os.getpid(), signal.SIGKILL)
sys.addaudithook(hook)
"""


def build_encoder(family, folder, head=True):
    """A real transformers model and tokenizer, small and with random weights."""
    import tokenizers
    import torch
    import transformers

    texts = [row["text"] for row in labelled_briefs(300)] + WORDS
    splitter = tokenizers.pre_tokenizers.BertPreTokenizer()
    words = sorted({word for text in texts for word, _ in splitter.pre_tokenize_str(text)})
    letters = sorted(set("".join(words)) | set("abcdefghijklmnopqrstuvwxyz[]KW"))
    if family == "xlm-roberta":
        pieces = [
            "<s>",
            "<pad>",
            "</s>",
            "<unk>",
            "<mask>",
            "▁",
            *letters,
            *(f"▁{w}" for w in words),
        ]
        tokenizer = transformers.XLMRobertaTokenizer(vocab=[(piece, -1.0) for piece in pieces])
    else:
        pieces = [
            "[PAD]",
            "[UNK]",
            "[CLS]",
            "[SEP]",
            "[MASK]",
            *letters,
            *(f"##{c}" for c in letters),
            *words,
        ]
        vocabulary = {piece: number for number, piece in enumerate(dict.fromkeys(pieces))}
        tokenizer = transformers.BertTokenizer(vocab=vocabulary, do_lower_case=False)
    config = transformers.AutoConfig.for_model(
        family,
        vocab_size=len(tokenizer),
        hidden_size=48,
        num_hidden_layers=2,
        num_attention_heads=2,
        max_position_embeddings=66,
        pad_token_id=tokenizer.pad_token_id,
        initializer_range=0.1,
        **{"hidden_dim" if family == "distilbert" else "intermediate_size": 96},
    )
    torch.manual_seed(0)
    kind = transformers.AutoModelForMaskedLM if head else transformers.AutoModel
    kind.from_config(config).save_pretrained(folder)
    tokenizer.save_pretrained(folder)
    return str(folder)


def sequences_of(model, texts):
    from confliflow.modeling.windows import Windows

    return [window for text in Windows.load(model, 512)(texts) for window in text]


def tagged_rows(count, seed=0):
    """Sentences with a trigger and a place, said to be in three languages by turns."""
    dice, rows = random.Random(seed), []
    for number in range(count):
        place = dice.choice(["Cali", "Natal", "San Salvador"]).split()
        trigger, kind = dice.choice([("kidnapped", "Kidnap"), ("murdered", "Life:Die")])
        before, after = (dice.sample(WORDS, dice.randint(4, 12)) for _ in range(2))
        tags = [
            *["O"] * len(before),
            f"B-{kind}",
            "O",
            "B-LOC",
            *["I-LOC"] * (len(place) - 1),
            *["O"] * len(after),
        ]
        rows.append(
            {
                "tokens": [*before, trigger, "en", *place, *after],
                "tags": tags,
                "language": ("en", "es", "pt")[number % 3],
            }
        )
    return rows


@contextmanager
def browser_page():
    from playwright.sync_api import sync_playwright

    if not (chromium := shutil.which("chromium")):
        pytest.skip("needs chromium on PATH")
    with sync_playwright() as playwright:
        loopback_only = ["--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"]
        browser = playwright.chromium.launch(executable_path=chromium, args=loopback_only)
        yield browser.new_page()


def still_running(processes):
    """Those of the processes that have not ended within ten seconds."""

    def runs(process):
        try:
            return process.status() != psutil.STATUS_ZOMBIE
        except psutil.NoSuchProcess:
            return False

    deadline = time.monotonic() + 10
    while (left := list(filter(runs, processes))) and time.monotonic() < deadline:
        time.sleep(0.05)
    return left
