"""Reads a subclass of `Step`, and describes it to the host."""

from collections.abc import Iterator
from copy import deepcopy
from dataclasses import dataclass, field
from typing import Any

from wit_world.imports import plan

from mrwasm import Output, Step

from .checks import has_shared_state, members, refuse_unused_members
from .errors import Mistake
from .shapes import Leaf, Shape, Tuple, fields_of, number_namesakes, shape_of
from .signatures import Method, Result, groups_taken, needs_annotation, records_taken, result_of

AFTER_MAPPER = ["reducer", "combiner", "partitioner"]


@dataclass
class Role:
    step: type[Step]
    name: str
    method: Method
    takes: list[Shape]
    result: Result
    outputs: dict[str, tuple[Output[Any], Shape]] = field(default_factory=dict)
    # Kept from task to task, if the role is independent.
    instance: Step | None = None

    def __post_init__(self) -> None:
        own_init = self.step.__init__ if self.step.__init__ is not object.__init__ else None
        inits = [it for it in [own_init, self.hook("init")] if it]
        if inits:
            keeps_state = not all(hasattr(it, "is_read_only") for it in inits)
        else:
            keeps_state = has_shared_state(self.step)
        self.is_independent = not keeps_state and not self.hook("final")

    def hook(self, which: str) -> Method | None:
        return getattr(self.step, f"{self.name}_{which}", None)

    def describe(self) -> plan.Role:
        outputs = self.outputs.items()
        return plan.Role(
            takes=fields_of(*self.takes),
            emits=fields_of(self.result.row),
            named_outputs=[plan.NamedOutput(name, fields_of(it)) for name, (_, it) in outputs],
            independent=self.is_independent,
            wants_strings=True,
        )


class LoadedStep:
    def __init__(self, step: type[Step], before: Result | None) -> None:
        self.step = step
        self.mappers = [self.new_mapper(it, before) for it in find_mappers(step)]
        later_roles = {name for name in AFTER_MAPPER if getattr(step, name, None)}
        refuse_unused_members(step, later_roles | {it.name for it in self.mappers})
        self.is_shuffled = bool(later_roles or step.fold or step.sort or step.secondary_sort)
        if before and self.is_shuffled and not self.mappers:
            self.mappers = [Role(step, "mapper", pass_on, before.parts, deepcopy(before))]
        for mapper in self.mappers:
            if self.is_shuffled and not mapper.result.key.leaves():
                # The key `None` makes one group, and the host needs a column to group on.
                mapper.result.key = Leaf("key", bool, is_nullable=True)
        self.mapped = self.find_mapped()
        self.group, values = self.split_groups()
        whole = [self.mapped.key, self.mapped.value or Tuple([])]
        self.combiner = self.new_role("combiner", whole)
        self.partitioner = self.new_role("partitioner", [self.group])
        self.reducer = self.new_role("reducer", [self.group, values])
        if self.reducer:
            self.reducer.result = result_of(self.reducer.method) or deepcopy(self.mapped)
        self.result = self.reducer.result if self.reducer else self.mapped
        for role in [self.reducer] if self.reducer else self.mappers:
            name_columns(role.result, step)
            role.outputs = find_outputs(step)

    def new_mapper(self, method: Method, before: Result | None) -> Role:
        result = result_of(method)
        if not result:
            raise needs_annotation(method)
        return Role(self.step, "mapper", method, records_taken(method, before), result)

    def new_role(self, name: str, takes: list[Shape]) -> Role | None:
        method = getattr(self.step, name, None)
        return Role(self.step, name, method, takes, self.mapped) if method else None

    def find_mapped(self) -> Result:
        if len(self.mappers) == 1:
            return self.mappers[0].result
        if self.mappers:
            return merge([mapper.result for mapper in self.mappers])
        for name in AFTER_MAPPER:
            if method := getattr(self.step, name, None):
                return self.lent_rows(groups_taken(method), name)
        raise Mistake(f"{self.step.__name__} has no method called mapper.")

    def lent_rows(self, taken: Result, role: str) -> Result:
        match taken.value:
            case Tuple([order, value]) if self.step.secondary_sort and role == "reducer":
                return Result(Tuple([taken.key, order]), value)
        return taken

    def split_groups(self) -> tuple[Shape, Shape]:
        """What a reducer takes as its key, and as each value."""
        key, value = self.mapped.key, self.mapped.value
        if not self.step.secondary_sort:
            return key, value or Tuple([])
        if not isinstance(key, Tuple) or len(key.parts) != 2:
            raise Mistake(f"{self.step.__name__} needs keys (group, order) for its secondary sort.")
        group, order = key.parts
        return group, Tuple([order, value]) if value else order

    def describe(self) -> plan.Step:
        step, partitioner = self.step, self.partitioner
        return plan.Step(
            name=str(step.name),
            mappers=[
                plan.MapperRole(getattr(it.method, "input", None), it.describe())
                for it in self.mappers
            ],
            shuffle=self.describe_shuffle() if self.is_shuffled else None,
            combiner=self.combiner.describe() if self.combiner else None,
            reducer=self.reducer.describe() if self.reducer else None,
            partitioner=plan.PartitionerRole(fields_of(self.group), True) if partitioner else None,
        )

    def describe_shuffle(self) -> plan.Shuffle:
        keys = [plan.Order(leaf.is_descending) for leaf in self.mapped.key.leaves()]
        return plan.Shuffle(keys, len(self.group.leaves()), self.describe_folds())

    def describe_folds(self) -> list[plan.Fold] | None:
        fold = self.step.fold
        if not fold:
            return None
        columns = self.mapped.value.leaves() if self.mapped.value else []
        if not columns and fold != "first":
            raise Mistake(f"fold = {fold!r} needs values, as from `-> Pairs[str, int]`.")
        names = [fold] * len(columns) if isinstance(fold, str) else fold
        try:
            return [plan.Fold[str(name).upper()] for name in names]
        except KeyError:
            raise Mistake(f"fold = {fold!r} must name sum, min, max or first.") from None


def merge(results: list[Result]) -> Result:
    """A column is nullable if any mapper says so. The host checks that they agree otherwise."""
    merged = deepcopy(results[0])
    for result in results:
        for leaf, other in zip(merged.row.leaves(), result.row.leaves(), strict=False):
            leaf.is_nullable |= other.is_nullable
    return merged


def pass_on(_step: Step, *parts: Any) -> Iterator[Any]:
    """The mapper of a later step that has none."""
    yield parts if len(parts) == 2 else parts[0]


def find_mappers(step: type[Step]) -> list[Method]:
    methods = {name: it for name, it in members(step).items() if callable(it)}
    return [it for name, it in methods.items() if name == "mapper" or hasattr(it, "input")]


def find_outputs(step: type[Step]) -> dict[str, tuple[Output[Any], Shape]]:
    outputs = {name: it for name, it in members(step).items() if isinstance(it, Output)}
    return {name: (it, number_namesakes(shape_of(it.row, "key"))) for name, it in outputs.items()}


def name_columns(result: Result, step: type[Step]) -> None:
    leaves = result.row.leaves()
    names = [step.columns] if isinstance(step.columns, str) else step.columns
    if names and len(names) != len(leaves):
        found = [leaf.name for leaf in leaves]
        raise Mistake(f"{step.__name__}.columns needs one name for each of {found}.")
    for leaf, name in zip(leaves, names, strict=False):
        leaf.name = str(name)
