"""Runs contestants by turns."""

from rows import Command
from timing import OUTPUT, Timing, digest, summarise, time_once


def race(
    commands: dict[str, Command],
    runs: int,
    *,
    is_ordered: bool = True,
    pause: float = 0,
    before: Command | None = None,
    after: Command | None = None,
) -> dict[str, Timing]:
    """After one untimed run each, whose outputs must be the same.

    `before` comes ahead of every run. If there is an `after`, it prints the output to compare.
    """

    def take_turn(command: Command, pause: float) -> Timing:
        if before:
            time_once(before)
        return time_once(command, pause)

    digests = {}
    for name, command in commands.items():
        take_turn(command, 0)
        if after:
            time_once(after)
        digests[name] = digest(OUTPUT, is_ordered=is_ordered)
    if len(set(digests.values())) > 1:
        raise SystemExit(f"the outputs differ: {digests} from {commands}")
    rounds = [
        {name: take_turn(command, pause) for name, command in commands.items()} for _ in range(runs)
    ]
    return {name: summarise([timings[name] for timings in rounds]) for name in commands}


def verdict(is_met: bool) -> str:
    return "met" if is_met else "MISSED"
