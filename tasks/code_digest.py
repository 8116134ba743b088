"""A digest of the code that a step's results depend on, which tells what an upgrade must recompute.

It covers the step's module, every module of Eigenmart that this imports directly or not, the queries that they name,
and the columns of the tables that the step writes. Comments, docstrings and layout do not count.
"""

import ast
import hashlib
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache
from itertools import pairwise
from pathlib import Path

import duckdb

from eigenmart.tasks.step import Step
from eigenmart.version import PACKAGE_FOLDER
from eigenmart.warehouse import catalog

# Settings are compared by value, and the others store, run or word a result without changing it.
_LEFT_OUT = (
    "eigenmart.errors",
    "eigenmart.settings",
    "eigenmart.tasks.prefect_tasks",
    "eigenmart.warehouse",
    "eigenmart.words",
)


@dataclass(frozen=True)
class _Module:
    code: str
    imports: set[str]


@cache
def code_digest(step: Step, package: Path = PACKAGE_FOLDER) -> str:
    code: dict[str, str] = {}
    waiting = {step.work.__module__}
    while waiting:
        name = waiting.pop()
        if name not in code and not name.startswith(_LEFT_OUT) and (module := _read_module(name, package)):
            code[name] = module.code
            waiting |= module.imports
    columns = [(table, column.name, column.type) for table in step.writes for column in catalog.tables()[table].columns]
    return hashlib.sha256(repr((sorted(code.items()), columns)).encode()).hexdigest()[:16]


@cache
def _read_module(name: str, package: Path) -> _Module | None:
    """None for a name that is no module of the package."""
    top, *parts = name.split(".")
    files = [package.joinpath(*parts, "__init__.py"), package.joinpath(*parts).with_suffix(".py")]
    file = next((file for file in files if top == "eigenmart" and file.is_file()), None)
    if file is None:
        return None
    tree = ast.parse(file.read_bytes())
    imports, texts = set(), set()
    for node in ast.walk(tree):
        if isinstance(node, ast.Module | ast.ClassDef | ast.FunctionDef) and ast.get_docstring(node) is not None:
            del node.body[0]
        elif isinstance(node, ast.Import):
            imports |= {alias.name for alias in node.names}
        elif isinstance(node, ast.ImportFrom):  # ruff forbids relative imports
            imports |= {f"{node.module}", *(f"{node.module}.{alias.name}" for alias in node.names)}
        elif isinstance(node, ast.Constant) and isinstance(node.value, str):
            texts.add(node.value.removeprefix("queries/"))
    queries = _query_files(package)
    tokens = [list(_sql_tokens(queries[text])) for text in sorted(texts & queries.keys())]
    return _Module(ast.dump(tree) + repr(tokens), imports)


@cache
def _query_files(package: Path) -> dict[str, Path]:
    folder = package / "sql" / "queries"
    return {file.relative_to(folder).with_suffix("").as_posix(): file for file in folder.rglob("*.sql")}


def _sql_tokens(file: Path) -> Iterator[bytes]:
    text = file.read_bytes()
    for (start, kind), (stop, _) in pairwise([*duckdb.tokenize(text.decode()), (len(text), None)]):
        if kind != duckdb.token_type.comment:
            yield text[start:stop].strip()
