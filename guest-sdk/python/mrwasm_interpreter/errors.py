"""Puts exceptions into words, with the job's own frames and none of the SDK's."""

import linecache
import sys
from pathlib import PurePath
from traceback import StackSummary, TracebackException, walk_stack
from types import FrameType
from typing import NoReturn

import mrwasm

SOURCES = "/.mrwasm"
SDK_FOLDERS = tuple(str(PurePath(file).parent) for file in (__file__, mrwasm.__file__))
# The host shows 4,000 characters, and the last lines matter most.
MAX_CHARACTERS = 3500


class Mistake(Exception):
    """A job is put together wrongly. No traceback would help."""


class TaskFailure(BaseException):
    """Already in words. Unlike an `Exception`, it cannot be put down to one record."""


def refuse_output(_output: object, _row: object) -> NoReturn:
    """Not an `Exception`, which the job's own handler for bad records could swallow."""
    why = (
        "an Output must be an attribute of the class, and only the last step's reducer can emit "
        "to it, or the mappers of a step that has no shuffle"
    )
    raise TaskFailure(explain(RuntimeError(why), first_frame_of_job()))


def first_frame_of_job() -> FrameType | None:
    frames = (frame for frame, _ in walk_stack(None))
    return next((it for it in frames if it.f_code.co_filename.startswith(SOURCES)), None)


def explain(error: BaseException, frame: FrameType | None = None) -> str:
    """`frame` is where the job was, for an error that was found outside it."""
    if isinstance(error, Mistake | TaskFailure):
        return str(error)
    if isinstance(error, ModuleNotFoundError) and error.name:
        error.add_note(advice_on_module(error.name.partition(".")[0]))
    if isinstance(error, FileNotFoundError) and str(error.filename).startswith(SOURCES):
        error.add_note("Pass a file beside the job with --file, and open it by its name alone.")
    report = TracebackException.from_exception(error)
    if frame:
        report.stack = StackSummary.extract([(frame, frame.f_lineno)])
    hide_plumbing(report)
    text = "".join(report.format()).replace(f"{SOURCES}/", "")
    if len(text) > MAX_CHARACTERS:
        text = f"{text[: MAX_CHARACTERS // 3]}\n…\n{text[-2 * MAX_CHARACTERS // 3 :]}"
    return "\n" + text.encode(errors="backslashreplace").decode()


def advice_on_module(package: str) -> str:
    if package in sys.stdlib_module_names:
        return "That part of the standard library is not available in WebAssembly."
    return (
        "A job can import the standard library, the files beside it that an import statement "
        "names, and pure-Python packages from its deps folder: pip install --target deps PACKAGE"
    )


def hide_plumbing(report: TracebackException | None) -> None:
    if report:
        hidden = (*SDK_FOLDERS, "<frozen", "/python/contextlib.py")
        report.stack[:] = [it for it in report.stack if not it.filename.startswith(hidden)]
        hide_plumbing(report.__cause__)
        hide_plumbing(report.__context__)


def in_64_bits(number: int, what: str) -> int:
    if not -(2**63) <= number < 2**63:
        size = f"a number of {number.bit_length() + 1} bits"
        raise OverflowError(f"{what} takes integers of 64 bits with a sign, not {size}")
    return number


def read_only_job_sources() -> None:
    """For tracebacks. Looking for other source would pass for a missing side file."""
    read = linecache.updatecache

    def read_if_own(filename: str, module_globals: dict[str, object] | None = None) -> list[str]:
        return read(filename, module_globals) if filename.startswith(SOURCES) else []

    linecache.updatecache = read_if_own
