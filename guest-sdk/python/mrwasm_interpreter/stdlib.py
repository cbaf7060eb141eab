"""Keeps the standard library in the interpreter's memory: its files are gone after the build."""

import importlib
import json
import marshal
import sys
import zlib
from collections.abc import Sequence
from importlib.abc import InspectLoader, MetaPathFinder
from importlib.machinery import ModuleSpec
from pathlib import Path
from types import CodeType, ModuleType

# Ready at once in every instance. All others are compiled already, and run when first imported.
COMMON = ["csv", "dataclasses", "datetime", "heapq", "math", "pathlib", "random", "string"]
# They need a screen, or are Python's own tools.
LEFT_OUT = {"ensurepip", "idlelib", "site-packages", "test", "tkinter", "turtledemo"}


class Library(MetaPathFinder, InspectLoader):
    def __init__(self, folder: Path) -> None:
        self.packed: dict[str, bytes] = {}
        self.packages: set[str] = set()
        for path in sorted(folder.rglob("*.py")):
            if path.relative_to(folder).parts[0] not in LEFT_OUT:
                self.add(path, path.relative_to(folder).with_suffix("").parts)

    def add(self, path: Path, parts: Sequence[str]) -> None:
        name = ".".join(parts).removesuffix(".__init__")
        if parts[-1] == "__init__":
            self.packages.add(name)
        code = compile(path.read_bytes(), path, "exec", dont_inherit=True)
        self.packed[name] = zlib.compress(marshal.dumps(code))

    def forget(self, package: str) -> None:
        if package in self.packed:
            kept = (name for name in self.packed if name.partition(".")[0] != package)
            self.packed = {name: self.packed[name] for name in kept}

    def find_spec(
        self, fullname: str, path: Sequence[str] | None, target: ModuleType | None = None
    ) -> ModuleSpec | None:
        if fullname not in self.packed:
            return None
        spec = ModuleSpec(fullname, self, origin=fullname, is_package=fullname in self.packages)
        spec.has_location = True
        return spec

    def get_code(self, fullname: str) -> CodeType:
        code: CodeType = marshal.loads(zlib.decompress(self.packed[fullname]))
        return code

    def get_source(self, fullname: str) -> None:
        return None


library = Library(Path(json.__file__).parents[1])


def keep() -> None:
    for name in COMMON:
        importlib.import_module(name)
    # Before the finder of files, which would look in folders that no longer exist.
    sys.meta_path.insert(-1, library)
