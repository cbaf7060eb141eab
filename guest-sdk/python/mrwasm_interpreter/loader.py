"""Runs the job's file, and finds its steps."""

import sys
from collections.abc import Sequence
from functools import cache
from importlib.abc import MetaPathFinder
from importlib.machinery import SourceFileLoader
from importlib.util import module_from_spec, spec_from_loader
from pathlib import Path
from types import ModuleType

from mrwasm import Rows, Step
from mrwasm.context import host

from .errors import SOURCES, Mistake
from .roles import LoadedStep
from .stdlib import library


class NativeCodeFinder(MetaPathFinder):
    """Comes last, and says why a module that is there cannot be imported."""

    def find_spec(
        self, fullname: str, path: Sequence[str] | None, target: ModuleType | None = None
    ) -> None:
        name = fullname.rpartition(".")[2]
        for folder in path or sys.path:
            if folder.startswith(SOURCES) and any(Path(folder).glob(f"{name}.*so")):
                why = f"{fullname} is native code, and a job can import only pure Python"
                raise ModuleNotFoundError(why)


class Unread(Step):
    """Stands for a job of which only the syntax was checked."""

    def mapper(self, line: str) -> Rows[str]:
        yield line


@cache
def load_steps() -> list[LoadedStep]:
    if host.parameter("mrwasm.check") == "syntax":
        compile_own_files()
        return [LoadedStep(Unread, None)]
    steps: list[LoadedStep] = []
    for step in find_steps(run_job_file()):
        steps.append(LoadedStep(step, steps[-1].result if steps else None))
    return steps


def compile_own_files() -> None:
    for path in sorted(Path(SOURCES).rglob("*.py")):
        if not path.is_relative_to(f"{SOURCES}/deps"):
            compile(path.read_bytes(), path, "exec", dont_inherit=True)


def run_job_file() -> ModuleType:
    sys.dont_write_bytecode = True
    sys.path[:] = [SOURCES, f"{SOURCES}/deps"]
    sys.path_importer_cache.clear()
    sys.meta_path.append(NativeCodeFinder())
    entry = Path(SOURCES, Path(SOURCES, ".entry").read_text())
    prefer_own_modules(entry)
    loader = SourceFileLoader("__job__", str(entry))
    spec = spec_from_loader(loader.name, loader)
    assert spec, "it has a loader"
    module = sys.modules[spec.name] = module_from_spec(spec)
    loader.exec_module(module)
    return module


def prefer_own_modules(entry: Path) -> None:
    """As in any Python, they come before the standard library's."""
    for path in Path(SOURCES).iterdir():
        if path != entry and (path.suffix == ".py" or (path / "__init__.py").exists()):
            if path.stem in sys.modules and path.stem != "mrwasm":
                raise Mistake(f"{path.name} has the name of a standard module. Rename it.")
            library.forget(path.stem)


def find_steps(module: ModuleType) -> Sequence[type[Step]]:
    if hasattr(module, "steps"):
        if isinstance(module.steps, list | tuple) and all(map(is_step, module.steps)):
            return module.steps
        raise Mistake("`steps` must be a list of subclasses of mrwasm.Step.")
    own = [it for it in vars(module).values() if is_step(it) and it.__module__ == module.__name__]
    if not own:
        raise Mistake("it has no subclass of mrwasm.Step. `mrwasm new --lang python` writes one.")
    if len(own) > 1:
        names = ", ".join(step.__name__ for step in own)
        raise Mistake(f"it has several steps. Give their order, as in: steps = [{names}]")
    return own


def is_step(value: object) -> bool:
    return isinstance(value, type) and issubclass(value, Step)
