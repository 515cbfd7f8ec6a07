"""Inputs past each stated limit, the command that reads them, and what it must say."""

import gzip
import json
import zipfile

import openpyxl

from tests.kit import page

CLEAN = "clean {} -o out.csv"


def packed(path, unit, megabytes):
    path.write_bytes(gzip.compress(unit * (1_000_000 // len(unit))) * megabytes)


def stray_cell(path):
    book = openpyxl.Workbook()
    book.active["A1"], book.active["XFD1048576"] = "text", "x"
    book.save(path)


def swollen_workbook(path):
    with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as book:
        for number in range(101):
            book.writestr(f"xl/worksheets/sheet{number}.xml", bytes(10_000_000))


def text(content):
    return lambda path: path.write_text(content())


# The file's name: how to write it, the command, and the message.
CASES = {
    "line.jsonl.gz": (lambda path: packed(path, b"x", 5000), CLEAN, "over 200,000,000 characters"),
    "line.csv.gz": (lambda path: packed(path, b"x", 5000), CLEAN, "over 200,000,000 characters"),
    "long.jsonl": (
        text(lambda: json.dumps({"text": "x" * 10_000_001})),
        CLEAN,
        "row 1: 'text' has over",
    ),
    "long.txt.gz": (lambda path: packed(path, b"x\n", 5000), CLEAN, "over 10,000,000 characters"),
    "wide.csv": (
        text(lambda: "text," + ",".join(map(str, range(500_000)))),
        CLEAN,
        "over 5,000 columns",
    ),
    "wide.jsonl": (
        text(lambda: json.dumps(dict.fromkeys(range(500_000)))),
        CLEAN,
        "over 5,000 columns",
    ),
    "deep.jsonl": (
        text(lambda: '{"text": "a", "b": ' + "[" * 300 + "]" * 300 + "}"),
        CLEAN,
        "over 20 levels",
    ),
    "deeper.json": (text(lambda: "[" * 1_000_000), CLEAN, "nested too deeply"),
    "stray.xlsx": (stray_cell, CLEAN, "column XFD and row 1,048,576"),
    "swollen.xlsx": (swollen_workbook, CLEAN, "unpacks to over"),
    "long.xml.gz": (lambda path: packed(path, b"<s>x</s>", 5000), CLEAN, "over 200,000,000 bytes"),
    "deep.xml": (text(lambda: "<p>" * 100_000), CLEAN, "depth"),
    "long.html.gz": (lambda path: packed(path, b"x", 5000), "extract {} -o out.csv", "1 too large"),
    "deep.html": (
        text(lambda: page(byline="<div>" * 200_000)),
        "extract {} -o out.csv",
        "1 nested too deeply",
    ),
    "long.conll.gz": (
        lambda path: packed(path, b"x O\n", 5000),
        "score {0} {0}",
        "over 200,000,000 characters",
    ),
    "keywords.txt": (
        text(lambda: "arma\n" * 300_000),
        "filter {0} -o out.csv --relevant {0}",
        "over 1,000,000 characters",
    ),
    "deep.toml": (text(lambda: "files = " + "[" * 100_000), "status {}", "nested too deeply"),
}
