"""A block's inputs and outputs, read from the type annotations of its `run`."""

import inspect
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from types import NoneType, UnionType
from typing import Any, TypeVar, Union, get_args, get_origin, get_type_hints

from flowbss.authoring.context import Context
from flowbss.errors import FlowError, counted, listing, suggest

T = TypeVar("T")

ONLY_OUTPUT = "out"


@dataclass(frozen=True)
class Port:
    """One input or output. Ports that share a `variable` carry the same one of their `kinds`.

    An input that is not `required` may be left unwired, and such an output may be empty (None).
    """

    kinds: tuple[type, ...]
    variable: object = None
    many: bool = False
    required: bool = True

    @classmethod
    def from_annotation(cls, annotation: Any, required: bool = True) -> "Port":
        many = get_origin(annotation) in (list, Sequence)
        item = get_args(annotation)[0] if many else annotation
        union = get_args(item) if get_origin(item) in (Union, UnionType) else (item,)
        options = [option for option in union if option is not NoneType]
        required = required and NoneType not in union
        if len(options) == 1 and isinstance(variable := options[0], TypeVar):
            kinds = variable.__constraints__ or (variable.__bound__ or object,)
            return cls(kinds, variable, many, required)
        kinds = tuple(
            object if option is Any else get_origin(option) or option for option in options
        )
        return cls(kinds, None, many, required)

    def __str__(self) -> str:
        names = " or ".join("any value" if kind is object else kind.__name__ for kind in self.kinds)
        return f"list of {names}" if self.many else names


@dataclass(frozen=True)
class Ports:
    """All the ports of a block, in order. `context` names the parameter that asks for one."""

    inputs: Mapping[str, Port]
    outputs: Mapping[str, Port]
    context: str | None = None
    tupled: bool = False

    @classmethod
    def of(cls, run: Callable[..., Any]) -> "Ports":
        hints = get_type_hints(run)
        _, *parameters = inspect.signature(run).parameters.values()
        if missing := [
            name for name in (*(p.name for p in parameters), "return") if name not in hints
        ]:
            raise FlowError(
                f"{run.__qualname__} needs a type annotation on {listing(missing)}, "
                "as in `def run(self, signal: Signal) -> Signal`"
            )
        context = next((p.name for p in parameters if hints[p.name] is Context), None)
        inputs = {
            p.name: Port.from_annotation(hints[p.name], required=p.default is p.empty)
            for p in parameters
            if p.name != context
        }
        returned = get_origin(hints["return"]) or hints["return"]
        if tupled := hasattr(returned, "_fields"):
            variables = getattr(returned, "__parameters__", ())
            given = dict(zip(variables, get_args(hints["return"]), strict=False))
            results = {key: given.get(hint, hint) for key, hint in get_type_hints(returned).items()}
        else:
            results = {} if returned is NoneType else {ONLY_OUTPUT: hints["return"]}
        outputs = {name: Port.from_annotation(hint) for name, hint in results.items()}
        return cls(inputs, outputs, context, tupled)

    def bind(self, positional: Sequence[T], named: Mapping[str, T]) -> dict[str, T | list[T]]:
        """Give unnamed inputs to the ports in order. A list port takes all that are left."""
        bound: dict[str, T | list[T]] = {}
        waiting = list(positional)
        for name, port in self.inputs.items():
            if waiting and port.many and not isinstance(waiting[0], list | tuple):
                bound[name], waiting = waiting, []
            elif waiting:
                bound[name] = waiting.pop(0)
        if waiting:
            takes = f"only {listing(self.inputs)}" if self.inputs else "no input"
            raise FlowError(f"takes {takes}, but gets {counted(len(positional), 'input')}")
        if twice := bound.keys() & named.keys():
            raise FlowError(f"gets {listing(twice)} twice")
        return {**bound, **named}

    def misfits(self, given: Mapping[str, object]) -> Iterator[tuple[str, str]]:
        """A port's name and a message, for each input that is unknown or else missing."""
        unknown = [name for name in given if name not in self.inputs]
        for name in unknown:
            yield name, f"has no input `{name}`: {suggest(name, self.inputs)}"
        for name, port in self.inputs.items():
            value = given.get(name)
            if port.required and (value is None or (isinstance(value, list) and not value)):
                if not unknown:
                    yield name, f"is missing its input `{name}` ({port})"
            elif isinstance(value, list | tuple) and not port.many:
                yield name, f"takes one {port} as `{name}`, not a list"

    def unpack(self, returned: Any) -> dict[str, Any]:
        """What `run` returned, by port."""
        values = returned if self.tupled else (returned,)
        if not isinstance(values, tuple | list) or len(values) < len(self.outputs):
            raise FlowError(
                f"returned {type(returned).__name__} in place of {listing(self.outputs)}"
            )
        outputs = dict(zip(self.outputs, values, strict=False))
        for name, port in self.outputs.items():
            empty = outputs[name] is None and not port.required
            if not empty and not isinstance(outputs[name], list if port.many else port.kinds):
                raise FlowError(f"returned {type(outputs[name]).__name__} in place of {port}")
        return outputs


def mismatch(port: Port, kind: type, giver: str) -> str:
    """Says that `giver` gives a `kind` that `port` does not take, with the likely fix."""
    wanted = {option.__name__ for option in port.kinds}
    fixes = {
        ("Signal", "Spectrogram"): ": put an `stft` between them",
        ("Spectrogram", "Signal"): ": put an `istft` between them",
        ("ndarray", "Signal"): ": wrap it as flowbss.Signal(array, rate)",
    }
    fix = next((fixes[key] for name in wanted if (key := (kind.__name__, name)) in fixes), "")
    takes = " or ".join(map(_with_article, port.kinds))
    return f"takes {takes} but {giver} gives {_with_article(kind)}{fix}"


def _with_article(kind: type) -> str:
    name = kind.__name__
    return name if name.endswith("s") else f"{'an' if name[0] in 'AEIOU' else 'a'} {name}"
