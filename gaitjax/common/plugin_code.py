"""The code that a plugin runs, so that weights are used only under the code that trained them."""

import ast
import copy
import hashlib
import importlib.machinery
import sysconfig
from pathlib import Path
from typing import Any

from gaitjax.common import plugins
from gaitjax.common.package import ROOT

_LIBRARIES = [ROOT, *(Path(sysconfig.get_path(name)).resolve() for name in ("stdlib", "purelib", "platlib"))]


def digest(reference: str) -> str:
    """Changes with the plugin's code, but not with comments, layout or the rest of its file."""
    code = [_tokens(statements) for statements in reached(reference).values()]
    return hashlib.sha256(repr(code).encode()).hexdigest()[:16]


def reached(reference: str) -> dict[Path, list[ast.stmt]]:
    """The statements that the plugin depends on, in its file and in the user's modules that it imports."""
    plugins.resolve(reference)  # The file may add to the path that its imports are found on.
    file, name = plugins.split(reference)
    found = {file: _statements_behind(name, ast.parse(file.read_bytes()).body)}
    pending = [(file, "")]
    while pending:
        file, package = pending.pop()
        for module in _own_imports(found[file], package):
            if (imported := Path(module.origin).resolve()) not in found:
                found[imported] = ast.parse(imported.read_bytes()).body
                pending.append((imported, module.parent))
    return found


def _statements_behind(name: str, body: list[ast.stmt]) -> list[ast.stmt]:
    statements: list[ast.stmt] = []
    for statement in body:
        if isinstance(statement, ast.Import | ast.ImportFrom):  # One name each, so that unused ones drop out.
            statements += [_importing(statement, alias) for alias in statement.names]
        elif not (isinstance(statement, ast.If) and "__main__" in ast.dump(statement.test)):
            statements.append(statement)
    needed: set[str] = set()
    kept: list[ast.stmt] = []
    while (used := {name} | _names(kept)) != needed:
        needed = used
        kept = [statement for statement in statements if _defined(statement) & (needed | {"*"})]
    return kept


def _importing(statement: ast.Import | ast.ImportFrom, alias: ast.alias) -> ast.stmt:
    single = copy.copy(statement)
    single.names = [alias]
    return single


def _defined(statement: ast.stmt) -> set[str]:
    """The names that a top-level statement sets, or may change."""
    if isinstance(statement, ast.FunctionDef | ast.ClassDef):
        return {statement.name}
    if isinstance(statement, ast.Import | ast.ImportFrom):
        return {(alias.asname or alias.name).partition(".")[0] for alias in statement.names}
    if isinstance(statement, ast.Assign):
        return _names(statement.targets)
    if isinstance(statement, ast.AnnAssign | ast.AugAssign):
        return _names([statement.target])
    return {"*"}


def _names(nodes: list[Any]) -> set[str]:
    return {inner.id for node in nodes for inner in ast.walk(node) if isinstance(inner, ast.Name)}


def _own_imports(statements: list[ast.stmt], package: str) -> list[Any]:
    names = []
    for node in (inner for statement in statements for inner in ast.walk(statement)):
        if isinstance(node, ast.Import):
            names += [alias.name for alias in node.names]
        elif isinstance(node, ast.ImportFrom):
            parent = package.rsplit(".", node.level - 1)[0] if node.level else ""
            module = ".".join(filter(None, [parent, node.module]))
            names += [module, *(f"{module}.{alias.name}" for alias in node.names)]
    return [
        module
        for module in map(_find, names)
        if module and (file := module.origin or "").endswith(".py")
        if "-packages" not in file and not any(map(Path(file).resolve().is_relative_to, _LIBRARIES))
    ]


def _find(name: str) -> importlib.machinery.ModuleSpec | None:
    """Without importing it, since an import inside a function may not have run yet."""
    found, parts = None, name.split(".")
    for depth in range(1, len(parts) + 1):
        folders = list(found.submodule_search_locations or ()) if found else None
        if not (found := importlib.machinery.PathFinder.find_spec(parts[depth - 1], folders)):
            return None
    found.name = name  # type: ignore[union-attr]
    return found


def _tokens(node: Any) -> Any:
    """Like `ast.dump`, whose text differs between versions of Python, and without docstrings."""
    if isinstance(node, list):
        return [
            _tokens(item)
            for item in node
            if not (isinstance(item, ast.Expr) and isinstance(item.value, ast.Constant))
        ]
    if not isinstance(node, ast.AST):
        return node
    fields = [(name, _tokens(value)) for name, value in ast.iter_fields(node) if value not in (None, [])]
    return type(node).__name__, fields
