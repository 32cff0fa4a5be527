"""The base class of every block."""

import inspect
import re
import reprlib
from collections.abc import Callable, Iterable, Iterator, Mapping
from functools import cache
from typing import TYPE_CHECKING, Any, ClassVar

from pydantic import BaseModel, ConfigDict, ValidationError

from flowbss.authoring import registry
from flowbss.authoring.paths import WRITES
from flowbss.authoring.ports import Ports, mismatch
from flowbss.authoring.run import Run
from flowbss.authoring.traits import Branching, Traits
from flowbss.errors import FlowError, ParameterError, listing, suggest
from flowbss.values.scores import Quantity

RESERVED = frozenset({"type", "in", "graph", "seed", "device", "method"})


class Block(BaseModel):
    """One stage of processing. Its fields are its parameters; `run`'s annotations are its ports.

    Defining a subclass with a `run` makes it available to graphs, under its name in snake case
    or under `type_name`. A class whose name starts with an underscore, or that is abstract, is
    only a base for others. One that sets `takes_gpu_arrays` itself gets its inputs' data as CuPy
    arrays when the run's device is `cuda`. One that sets `side_effects` runs every time, even if
    an earlier run had the same inputs and parameters.
    """

    model_config = ConfigDict(
        frozen=True,
        extra="forbid",
        allow_inf_nan=False,
        defer_build=True,
    )

    type_name: ClassVar[str]
    takes_gpu_arrays: ClassVar[bool] = False
    side_effects: ClassVar[bool] = False
    gives: ClassVar[Traits | None] = None  # with None, validation assumes nothing
    needs: ClassVar[Traits] = Traits()
    branching: ClassVar[Branching | None] = None
    run: ClassVar[Callable[..., Any]]
    quantities: ClassVar[tuple[Quantity, ...]] = ()  # what the figures of its Scores are

    if not TYPE_CHECKING:  # type checkers should go on reading the signature from the fields

        def __init__(self, /, **parameters: Any) -> None:
            try:
                super().__init__(**parameters)
            except ValidationError as error:
                problems = dict(_problems(type(self), error))
                raise ParameterError(type(self).__name__, list(problems.items())) from None

    @classmethod
    def __pydantic_init_subclass__(cls, **kwargs: Any) -> None:
        if "type_name" not in vars(cls):
            cls.type_name = re.sub(r"(?<=[a-z0-9])(?=[A-Z])", "_", cls.__name__).lower()
        if "takes_gpu_arrays" not in vars(cls):  # its own code may not
            cls.takes_gpu_arrays = False
        cls.__signature__ = _Signature()  # type: ignore[assignment]
        if taken := RESERVED & cls.model_fields.keys():
            raise FlowError(
                f"{cls.__name__} cannot have a parameter {listing(taken)}: it is reserved"
            )
        if hasattr(cls, "run") and not inspect.isabstract(cls) and cls.__name__[0] != "_":
            registry.register(cls)

    @classmethod
    def ports(cls) -> Ports:
        return _ports(cls.run)

    @classmethod
    def summary(cls) -> str:
        """The first paragraph of the docstring."""
        return " ".join(inspect.cleandoc(cls.__doc__ or "").split("\n\n")[0].split())

    def suits_gpu(self) -> bool:
        """Whether it takes GPU arrays with its present parameters."""
        return self.takes_gpu_arrays

    def traits_of(self, kind: type | None) -> Traits | None:
        """What it `gives` in an output of that type, with its present parameters."""
        return self.gives

    def output_paths(self) -> list[str]:
        """The values of its OutputFile parameters."""
        fields = type(self).model_fields.items()
        return [getattr(self, name) for name, field in fields if WRITES in field.metadata]

    def __call__(self, *inputs: Any, seed: int = 0, **named: Any) -> Any:
        """Run the block alone and return its first output, as its bare name does in a graph."""
        first = list(self.ports().outputs)[:1]
        return next(iter(self._alone(inputs, named, seed, first).values()), None)

    def all_outputs(self, *inputs: Any, seed: int = 0, **named: Any) -> dict[str, Any]:
        """Run the block alone and return every output, by port."""
        return self._alone(inputs, named, seed, self.ports().outputs)

    def _alone(
        self, inputs: tuple[Any, ...], named: Mapping[str, Any], seed: int, wanted: Iterable[str]
    ) -> dict[str, Any]:
        bound = checked_inputs(self.type_name, self.ports(), inputs, named)
        with Run(seed=seed) as run:
            run.wanted = {(self.type_name, port) for port in wanted}
            return run.call(self.type_name, self, bound)


class _Signature:
    """A block's parameters, for `help` and notebooks: pydantic gives them only after first use."""

    def __get__(self, instance: Block | None, owner: type[Block]) -> inspect.Signature | None:
        if instance is not None:
            return None  # an instance has the signature of its `__call__`
        return inspect.Signature(
            [
                inspect.Parameter(
                    name,
                    inspect.Parameter.KEYWORD_ONLY,
                    default=inspect.Parameter.empty if field.is_required() else field.default,
                    annotation=field.annotation,
                )
                for name, field in owner.model_fields.items()
            ]
        )


def checked_inputs(
    name: str, ports: Ports, positional: tuple[Any, ...], named: Mapping[str, Any]
) -> dict[str, Any]:
    """The arguments of a call by port, once their names and types are found right."""
    try:
        bound = ports.bind(positional, named)
        for _, message in ports.misfits(bound):
            raise FlowError(message)
        for key, value in bound.items():
            port = ports.inputs[key]
            for item in value if port.many else [] if value is None else [value]:
                if not isinstance(item, port.kinds):
                    raise FlowError(mismatch(port, type(item), "the call"))
    except FlowError as error:
        raise FlowError(f"`{name}` {error}") from None
    return bound


_ports = cache(Ports.of)


def _problems(block: type[Block], error: ValidationError) -> Iterator[tuple[str, str]]:
    """Each parameter that pydantic refused, and a message in our own words."""
    by_name: dict[str, list[Any]] = {}
    for detail in error.errors():
        by_name.setdefault(str(detail["loc"][0]) if detail["loc"] else "", []).append(detail)
    fixes = {name: suggest(name, block.model_fields) for name in by_name.keys() - {""}}
    misspelt = {fixes[name] for name in fixes.keys() - block.model_fields.keys()}
    for name, details in by_name.items():
        if ":" in name:
            yield name, f"has no parameter `{name}`: put a space after the colon"
        elif name and name not in block.model_fields:
            yield name, f"has no parameter `{name}`: {fixes[name]}"
        elif details[0]["type"] != "missing":
            yield name, f"`{name}` {_refusal(details)}" if name else _refusal(details)
        elif fixes[name] not in misspelt:  # a misspelt name is one mistake, not two
            yield name, f"needs the parameter `{name}`"


def _refusal(details: list[Any]) -> str:
    """A union gives one detail for each of its types: the deepest say the most."""
    for detail in sorted(details, key=lambda detail: -len(detail["loc"])):
        if detail["type"] == "value_error":
            return str(detail["ctx"]["error"])
    depth = max(len(detail["loc"]) for detail in details)
    deepest = [detail for detail in details if len(detail["loc"]) == depth]
    wanted = dict.fromkeys(
        re.sub(r"^\w+ should |, unable .*|, got .*", "", d["msg"]) for d in deepest
    )
    given = deepest[0]["input"]
    return f"must {' or '.join(wanted)}, not {'null' if given is None else reprlib.repr(given)}"
