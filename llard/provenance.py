"""A hash of the code that a function can run, derived from the source without running it.

From the function, every name that it uses is followed to its definition, across imports, and so on from there. The hash
covers each module in which a definition was reached, less comments and docstrings, the data files that these name, and
the version of each installed library that they use. A `Registry` is not followed: callers name the members in use.
Of a plug-in, all that its module imports counts, and every data file of its package.
"""

import ast
import hashlib
import json
import re
import sys
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import cache, cached_property, partial
from importlib import metadata
from importlib.util import find_spec, resolve_name
from pathlib import Path
from typing import Any

_OWN_PACKAGES = ("llard", "llard_kernels")
_KERNELS, _GPU_KERNELS = "llard_kernels.", "llard_kernels.gpu"
_EFFECTS = "<side effects>"  # Stands for the statements of a module that matter although nothing names them.
# These show progress, describe the machine or fetch checked files. They cannot change a result.
_BESIDE_THE_WORK = ("llard.progress", "llard.environment", "pooch")


def hash_values(*values: Any) -> str:
    return hashlib.sha256(json.dumps(values, sort_keys=True).encode()).hexdigest()[:10]


def hash_files(paths: Iterable[Path]) -> str:
    """Of the contents of these files, and of the visible ones in these folders, in order."""
    digests = []
    for file in (file for path in paths for file in (sorted(path.rglob("[!.]*")) if path.is_dir() else [path])):
        if file.is_file():
            with file.open("rb") as content:
                digests.append(hashlib.file_digest(content, "sha256").hexdigest())
    return hash_values(*digests)


def package_path(name: str) -> Path | None:
    """Where a top-level package or module lies, without its ending. It is not imported."""
    spec = find_spec(name)
    if spec and spec.submodule_search_locations:
        return Path(next(iter(spec.submodule_search_locations)))
    return Path(spec.origin).with_suffix("") if spec and spec.has_location and spec.origin else None


class Source:
    """The source as it is when first looked at. `gpu` says whether the GPU kernels may run."""

    def __init__(self, gpu: bool = False) -> None:
        self._gpu = gpu
        self._module, self._reached = cache(_Module.find), cache(self._reach)

    def hash(self, *roots: Any) -> str:
        """Of what these functions, classes or dotted names can run. The types in their own signatures count too."""
        return hash_values(sorted(map(_name_of, roots)), self.reached(*roots), sys.version_info[:2])

    def reached(self, *roots: Any) -> dict[str, str]:
        """A digest for each module and data file, and the version of each library."""
        bases = [
            base for root in roots if isinstance(root, type) for base in root.__mro__
        ]  # One may be from a registry.
        names = {_name_of(root) for root in roots}
        return self._reached(frozenset(names), frozenset(map(_name_of, bases)))

    def _reach(self, roots: frozenset[str], bases: frozenset[str]) -> dict[str, str]:
        own = {*_OWN_PACKAGES, *(root.partition(".")[0] for root in roots)}
        skipped = _BESIDE_THE_WORK if self._gpu else (*_BESIDE_THE_WORK, _GPU_KERNELS)
        found, seen, texts, patterns = dict[str, str](), set[str](), set[str](), set[str]()
        found |= {f"{package}:data": _data_digest(package) for package in own - {*_OWN_PACKAGES}}
        waiting = {*roots, *bases}
        while waiting := {name for name in waiting - seen if not name.startswith(skipped)}:
            seen |= waiting
            further = set[str]()
            for name in waiting:
                module, rest = self._locate(name, own, found)
                if module and module.name.partition(".")[0] not in _OWN_PACKAGES:
                    # In others' code any import may have an effect, so a module counts whole, with its packages.
                    further |= {module.name, module.name.rpartition(".")[0] or module.name}
                    found |= module.digests
                for statement in module.statements_for(rest[:1]) if module else ():
                    further.update(statement.targets(rest, with_signature=name in roots))
                    if statement.is_definition:
                        found |= statement.module.digests
                        further.add(f"{statement.module.name}.{_EFFECTS}")
                        texts |= statement.texts
                        patterns |= statement.patterns
            waiting = further | {
                name for pattern in patterns for name in _modules_like(pattern) if _may_load(name, texts)
            }
        return found

    def _locate(self, name: str, own: set[str], found: dict[str, str]) -> tuple["_Module | None", list[str]]:
        """The module that a dotted name starts with, and the rest of the name. A library only adds its version."""
        top, *rest = name.split(".")
        if top in sys.stdlib_module_names:
            return None, []
        if top not in own and (version := _library_version(top)) is not None:
            found[top] = version
            return None, []
        module = self._module(top)
        while module and rest and (inner := self._module(f"{module.name}.{rest[0]}")):
            if any(statement.imports.get(rest[0]) != inner.name for statement in module.bindings.get(rest[0], ())):
                found |= (
                    inner.digests
                )  # The package has something else under its module's name, so either may be meant.
                if len(rest) == 1:
                    break
            module, rest = inner, rest[1:]
        return module, rest


@dataclass
class _Statement:
    """One at the top level of a module, such as a function, a class, a constant or an import."""

    node: ast.stmt
    module: "_Module"

    @cached_property
    def imports(self) -> dict[str, str]:
        """The dotted name behind each name that it imports, also inside a function."""
        found = {}
        for node in ast.walk(self.node):
            for alias in node.names if isinstance(node, ast.Import | ast.ImportFrom) else ():
                if isinstance(node, ast.ImportFrom):
                    base = resolve_name("." * node.level + (node.module or ""), self.module.package)
                    found[alias.asname or alias.name] = f"{base}.{alias.name}".removesuffix(".*")
                else:  # `import a.b` binds a.
                    top = alias.name.partition(".")[0]
                    found[alias.asname or top] = alias.name if alias.asname else top
        return found

    @cached_property
    def names(self) -> set[str]:
        """Those that it gives a value in the module."""
        if isinstance(self.node, ast.FunctionDef | ast.AsyncFunctionDef | ast.ClassDef):
            return {self.node.name}
        nodes = list(ast.walk(self.node))
        stored = {node.id for node in nodes if isinstance(node, ast.Name) and isinstance(node.ctx, ast.Store)}
        return {
            *stored,
            *self.imports,
            *(node.name for node in nodes if isinstance(node, ast.FunctionDef | ast.ClassDef)),
        }

    @cached_property
    def is_definition(self) -> bool:
        """As opposed to imports alone, and to a registry."""
        value = getattr(self.node, "value", None)
        is_registry = isinstance(value, ast.Call) and ast.unparse(value.func).startswith("Registry")
        body = [*self.node.body, *self.node.orelse] if isinstance(self.node, ast.If) else [self.node]
        return not is_registry and not all(isinstance(node, ast.Import | ast.ImportFrom) for node in body)

    @cached_property
    def texts(self) -> set[str]:
        return {
            node.value for node in ast.walk(self.node) if isinstance(node, ast.Constant) and type(node.value) is str
        }

    @cached_property
    def patterns(self) -> set[str]:
        """Of the modules that it imports by a computed name, with * for what is not known."""

        def spelled(part: ast.expr) -> str:
            if isinstance(part, ast.JoinedStr):
                return "".join(map(spelled, part.values))
            return (
                str(part.value)
                if isinstance(part, ast.Constant)
                else self.module.name
                if "__name__" in ast.unparse(part)
                else "*"
            )

        calls = (node for node in ast.walk(self.node) if isinstance(node, ast.Call) and node.args)
        return {spelled(call.args[0]) for call in calls if ast.unparse(call.func).endswith("import_module")}

    def targets(self, wanted: list[str], with_signature: bool) -> list[str]:
        """The dotted names that it leads to. An import leads on to what is `wanted` of it."""
        if self.is_definition:
            return self._used(_dotted_names(self.node, True)) if with_signature else self._uses
        if not wanted:
            return list(self.imports.values())
        if wanted[0] not in self.imports and "*" in self.imports:
            return [".".join([self.imports["*"], *wanted])]
        return [".".join([self.imports[wanted[0]], *wanted[1:]])] if wanted[0] in self.imports else []

    @cached_property
    def _uses(self) -> list[str]:
        return self._used(_dotted_names(self.node, False))

    def _used(self, names: Iterable[str]) -> list[str]:
        parts = {name.partition(".") for name in names}
        local = [self.imports[head] + dot + tail for head, dot, tail in parts if head in self.imports]
        is_star = "*" in self.module.bindings
        own = [
            f"{self.module.name}.{head}{dot}{tail}"
            for head, dot, tail in parts
            if head in self.module.bindings or is_star
        ]
        # What a `try` or an `if` at the top level imports is there for others to use.
        return local + own + [self.imports[name] for name in self.names if name in self.imports]


class _Module:
    def __init__(self, name: str, path: Path) -> None:
        self.name, self.path = name, path
        self.package = name if path.stem == "__init__" else name.rpartition(".")[0]
        self._tree = _parsed(path)
        self._statements = [_Statement(node, self) for node in self._tree.body]
        self.bindings: dict[str, list[_Statement]] = {}
        for statement in self._statements:
            for bound in [*statement.names, *([_EFFECTS] if _has_effects(statement) else [])]:
                self.bindings.setdefault(bound, []).append(statement)

    @classmethod
    def find(cls, name: str) -> "_Module | None":
        top, *inner = name.split(".")
        if (root := package_path(top)) is None:
            return None
        path = root.joinpath(*inner)
        if path.with_suffix(".py").is_file():
            return cls(name, path.with_suffix(".py"))
        return cls(name, path / "__init__.py") if path.is_dir() else None

    def statements_for(self, wanted: list[str]) -> list[_Statement]:
        """Those that bind one name, or with none, all."""
        return self.bindings.get(wanted[0], self.bindings.get("*", [])) if wanted else self._statements

    @cached_property
    def digests(self) -> dict[str, str]:
        """Its own, and that of each file beside it that it names, such as CUDA source or a template."""
        texts = {text for statement in self._statements for text in statement.texts}
        files = [self.path.parent / text for text in texts if re.fullmatch(r"[\w./-]{1,200}\.\w{1,9}", text)]
        return {self.name: hash_values(ast.dump(self._tree))} | {
            f"{self.name}:{file.name}": _digest(file) for file in files if file.is_file()
        }


def _parsed(path: Path) -> ast.Module:
    tree = ast.parse(path.read_bytes() if path.exists() else b"")
    for node in ast.walk(tree):  # Without docstrings.
        if isinstance(body := getattr(node, "body", None), list):
            body[:] = [
                line for line in body if not (isinstance(line, ast.Expr) and isinstance(line.value, ast.Constant))
            ]
    return tree


def _has_effects(statement: _Statement) -> bool:
    """Whether it may matter although nothing names it: a call, a loop, or a function that a decorator registers."""
    decorators = [ast.unparse(node) for node in getattr(statement.node, "decorator_list", ())]
    is_registered = any("(" in text and not re.match(r"(dataclasses\.)?dataclass", text) for text in decorators)
    return is_registered or not statement.names or isinstance(statement.node, ast.For | ast.While | ast.With)


def _dotted_names(node: ast.AST, with_signatures: bool) -> Iterator[str]:
    """A function's annotations run nothing. A class's may, since settings are converted by them."""
    head: ast.AST = node
    tail = ""
    while isinstance(head, ast.Attribute):
        tail = f".{head.attr}{tail}"
        head = head.value
    if isinstance(head, ast.Name):
        yield head.id + tail
    elif with_signatures or not isinstance(head, ast.arg):
        children = [
            child
            for child in ast.iter_child_nodes(head)
            if with_signatures or child is not getattr(head, "returns", None)
        ]
        for child in children:
            yield from _dotted_names(child, with_signatures)


def _modules_like(pattern: str) -> list[str]:
    top, *inner = pattern.split(".")
    if "*" not in pattern:
        return [pattern]
    if not inner or "*" in top or (root := package_path(top)) is None:
        return []
    return [
        ".".join([top, *file.relative_to(root).with_suffix("").parts]) for file in root.glob("/".join(inner) + ".py")
    ]


def _may_load(module: str, texts: set[str]) -> bool:
    """A kernel is loaded by its operation's name, so only those that some reached code names can run."""
    return not module.endswith("__init__") and (not module.startswith(_KERNELS) or module.rpartition(".")[2] in texts)


def _data_digest(package: str) -> str:
    """Of all that another package holds beside its modules, since it may find those files in any way."""
    root = package_path(package)
    files = sorted(root.rglob("[!.]*")) if root and root.is_dir() else []
    return hash_files(
        file for file in files if file.is_file() and file.suffix != ".py" and "__pycache__" not in file.parts
    )


def _digest(file: Path) -> str:
    if file.suffix == ".py":
        return hash_values(ast.dump(_parsed(file)))
    if file.suffix not in (".cu", ".cuh"):
        return hash_files([file])
    return hash_values(re.sub(r"//[^\n]*|/\*.*?\*/", " ", file.read_text("utf-8"), flags=re.DOTALL).split())


def _name_of(root: Any) -> str:
    """A function inside another, or a lambda, stands for its whole module."""
    if isinstance(root, str):
        return root
    while isinstance(root, partial):
        root = root.func
    named = root if hasattr(root, "__qualname__") else type(root)
    return named.__module__ + ("" if "<" in named.__qualname__ else f".{named.__qualname__.partition('.')[0]}")


@cache
def _library_version(top: str) -> str | None:
    """None for code that no installer has put in place, whose source may change under the same version."""
    path = package_path(top)
    if path is not None and not {"site-packages", "dist-packages"} & {*path.parts}:
        return None
    try:
        return metadata.version(top)
    except metadata.PackageNotFoundError:
        return " ".join(sorted(map(metadata.version, _distributions().get(top, ())))) if path else "absent"


_distributions = cache(metadata.packages_distributions)
