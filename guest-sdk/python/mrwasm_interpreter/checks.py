"""Finds what would otherwise leave a job that runs, and gives another result than was meant."""

import dis
import sys
from collections import deque
from difflib import get_close_matches
from types import FunctionType
from typing import Any

from mrwasm import Step

from .errors import Mistake

ROLES = ["mapper", "combiner", "partitioner", "reducer"]
VERBS = {"map": "mapper", "combine": "combiner", "partition": "partitioner", "reduce": "reducer"}
HOOKS = [f"{role}_{hook}" for role in ROLES for hook in ("init", "final")]
KNOWN = [*ROLES, *HOOKS, "columns", "fold", "sort", "secondary_sort"]
# What mrjob would obey, and what takes its place.
FROM_MRJOB = {
    "steps": "Write a class for each step and, after them, steps = [First, Second].",
    "SORT_VALUES": "Use secondary_sort = True.",
    "INPUT_PROTOCOL": "Parse the line in the mapper.",
    "INTERNAL_PROTOCOL": "The mapper's annotation gives the types.",
    "OUTPUT_PROTOCOL": "Yield the text that you want written.",
}


def members(step: type[Step]) -> dict[str, Any]:
    """With those of its bases, in the order in which they were written."""
    return {name: it for base in reversed(step.__mro__) for name, it in vars(base).items()}


def refuse_unused_members(step: type[Step], roles: set[str]) -> None:
    """`roles` are those that the step has."""
    for name, member in members(step).items():
        is_step_member = name in vars(Step) or hasattr(member, "input")
        if not is_step_member and (advice := advice_on(name, step, roles)):
            raise Mistake(f"{step.__name__} has {name}, which mrwasm does not use. {advice}")


def advice_on(name: str, step: type[Step], roles: set[str]) -> str | None:
    if name in FROM_MRJOB:
        return FROM_MRJOB[name]
    if meant := name_meant(name, step):
        return f"Call it {meant} or, if it is your own, something less alike."
    role, is_longer, _ = name.partition("_")
    if is_longer and role in ROLES and role not in roles:
        return f"There is no method called {role}."
    return None


def name_meant(name: str, step: type[Step]) -> str | None:
    """The unused name that this one looks like a misspelling of."""
    if name in KNOWN:
        return None
    close = [VERBS[name]] if name in VERBS else get_close_matches(name, KNOWN, 1, 0.85)
    return next((it for it in close if getattr(step, it, None) is getattr(Step, it, None)), None)


def has_shared_state(step: type[Step]) -> bool:
    """Whether its class or its file has a container to fill, or code that assigns a global."""
    shared = vars(sys.modules[step.__module__]) | members(step)
    return any(
        is_empty_container(it) or assigns_global(it, step.__module__)
        for name, it in shared.items()
        if not name.startswith("__")
    )


def is_empty_container(value: object) -> bool:
    return isinstance(value, list | set | dict | deque | bytearray) and not value


def assigns_global(value: object, module: str) -> bool:
    if not isinstance(value, FunctionType) or value.__module__ != module:
        return False
    return dis.opmap["STORE_GLOBAL"] in value.__code__.co_code[::2]
