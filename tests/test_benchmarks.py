"""Benchmarks need data and peers that CI lacks, so only their hold on the product is checked."""

import ast
import importlib
from pathlib import Path


def test_what_the_benchmarks_import_is_still_there():
    imports = [
        (path.name, node.module, alias.name)
        for path in (Path(__file__).parents[1] / "benchmarks").rglob("*.py")
        for node in ast.walk(ast.parse(path.read_text()))
        if isinstance(node, ast.ImportFrom) and node.module.startswith(("confliflow.", "tests."))
        for alias in node.names
    ]
    gone = [each for each in imports if not hasattr(importlib.import_module(each[1]), each[2])]
    assert imports and gone == []
