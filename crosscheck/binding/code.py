"""What can be read off plain code without running it: its routines, and where each takes its input from."""

import ast
import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from enum import Enum, auto
from functools import cached_property
from pathlib import Path
from typing import NamedTuple, TypeGuard

import numpy as np

from crosscheck.binding.roles import ROUTINES, Kind, Role, kind_of, roles_of, words
from crosscheck.spec.operations import OPERATIONS
from crosscheck.targets.worker.definitions import statements_of

Function = ast.FunctionDef
ADAPTERS_CONSTANTS = {"FAMILIES", "COVARIANCE_TYPES", "TRANSITIONS", "LIMITS", "BRIDGES", "CONVENTIONS", "PACKAGES"}
ADAPTERS_MODEL = {"start", "transition", "end", "emission", "by_label", "labels", "densities", "log_densities"}


class Holder(Enum):
    ARGUMENT = auto()
    CONSTRUCTOR = auto()
    ATTRIBUTE = auto()  # or a key or a place of the model that is passed
    GLOBAL = auto()


class Slot(NamedTuple):
    holder: Holder
    name: str
    is_required: bool = False
    is_positional: bool = False


class Receiver(NamedTuple):
    """The object that holds the model: an instance of the class with that name, or a namespace, dict or tuple."""

    form: str
    slots: tuple[Slot, ...]
    is_class: bool = False


@dataclass(frozen=True, eq=False)
class Routine:
    name: str  # with its class
    node: Function
    kind: Kind
    is_plainly_named: bool
    reached: tuple[Function, ...]  # itself, and what it calls
    slots: tuple[Slot, ...]
    receivers: tuple[Receiver, ...]
    is_method: bool

    @cached_property
    def text(self) -> str:
        """Without comments and docstrings."""
        nodes = (node for function in self.reached for node in ast.walk(function))
        return " ".join([self.node.name, *(_word(node) for node in nodes)])

    @cached_property
    def outside_names(self) -> set[str]:
        """The attributes and globals that it reads and never sets."""
        nodes = [node for function in self.reached for node in ast.walk(function)]
        named = [node for node in nodes if isinstance(node, ast.Name | ast.Attribute)]
        own = {_called(node) for node in named if isinstance(node.ctx, ast.Store)}
        return {*map(_called, named)} - own - {node.arg for node in nodes if isinstance(node, ast.arg)}

    @cached_property
    def result_names(self) -> dict[str, str]:
        """What its last `return` calls each part."""
        inner = {
            node
            for each in ast.walk(self.node)
            if isinstance(each, Function) and each is not self.node
            for node in ast.walk(each)
        }
        returned = [n for n in ast.walk(self.node) if isinstance(n, ast.Return) and n.value and n not in inner]
        value = max(returned, key=lambda node: node.lineno).value if returned else None
        if isinstance(value, ast.Tuple):
            return {f"[{n}]": _called(item) for n, item in enumerate(value.elts)}
        return {"": _called(value)} if value else {}

    @property
    def is_named(self) -> bool:
        """Whether its name tells its kind, which is otherwise guessed from its contents."""
        return any(re.search(pattern, words(self.node.name)) for pattern in ROUTINES)

    @property
    def runs_both_passes(self) -> bool:
        return all(
            re.search(each, self.text.lower()) for each in ("alpha|fwd|forward|filter", "beta|bwd|bkw|backward|smooth")
        )

    @property
    def may_stop_early(self) -> bool:
        return any(
            isinstance(node, ast.While | ast.Break)
            or (isinstance(node, ast.If) and isinstance(node.body[-1], ast.Return))
            for node in ast.walk(self.node)
        )

    @property
    def repeats(self) -> bool:
        """Whether it has a loop of its own over training steps."""
        unused = (
            loop
            for loop in ast.walk(self.node)
            if isinstance(loop, ast.For)
            and re.fullmatch(r"range\((\d+|\w*(?i:iter|epoch)\w*)\)", ast.unparse(loop.iter))
        )
        return any(unused) or any(isinstance(node, ast.While) for node in ast.walk(self.node))


def _word(node: ast.AST) -> str:
    return str(getattr(node, "id", getattr(node, "attr", type(node).__name__)))


def _by_contents(function: Function) -> Kind:
    """For a function whose name says nothing, such as `solve`."""
    text = ast.unparse(function)
    signs = {
        Kind.DECODE: "argmax|path|pointer",
        Kind.TRAIN: r"\bxi\b|new_[AB]",
        Kind.SMOOTH: "gamma|posterior",
        Kind.FORWARD: "alpha|fwd",
        Kind.BACKWARD: "beta|bwd",
    }
    return next((kind for kind, pattern in signs.items() if re.search(pattern, text)), Kind.FORWARD)


def _called(value: ast.expr) -> str:
    """The name of a value that is returned as it is, or only converted."""
    while True:
        match value:
            case ast.Attribute(attr="T") | ast.Subscript(slice=ast.Slice()):
                value = value.value
            case ast.Call(func=ast.Name(id="list" | "float") | ast.Attribute(attr="array" | "asarray"), args=[inner]):
                value = inner
            case _:
                return str(getattr(value, "id", getattr(value, "attr", "")))


class PlainCode:
    def __init__(self, path: Path) -> None:
        """Raises SyntaxError."""
        self.path, self.statements = path, [each.node for each in statements_of(path)]
        self.functions = {node.name: node for node in self.statements if isinstance(node, Function)}
        self.classes = {node.name: node for node in self.statements if isinstance(node, ast.ClassDef)}
        self.nodes = [node for statement in self.statements for node in ast.walk(statement)]
        imported = (
            getattr(node, "module", None) or alias.name
            for node in self.nodes
            if isinstance(node, ast.Import | ast.ImportFrom)
            for alias in node.names
        )
        self.packages = {name.partition(".")[0] for name in imported}

    @property
    def is_adapter(self) -> bool:
        """Whether it declares what an adapter does, or has an operation that takes an adapter's model."""
        assigned = {
            _called(target) for node in self.statements if isinstance(node, ast.Assign) for target in node.targets
        }
        takes_model = (self._takes_a_model(node) for name, node in self.functions.items() if name in OPERATIONS)
        return bool(assigned & ADAPTERS_CONSTANTS or any(takes_model)) and self.path.suffix.lower() == ".py"

    @property
    def may_be_adapter(self) -> bool:
        """Whether its operations may come from elsewhere, or have a slip in their names or their parameters."""
        imported = {
            alias.asname or alias.name
            for node in self.statements
            if isinstance(node, ast.ImportFrom)
            for alias in node.names
        }
        made = (
            node
            for node in self.statements
            if isinstance(node, ast.Assign) and not isinstance(getattr(node.value, "func", None), ast.Attribute)
        )
        firsts = {each.arg for node in self.functions.values() for each in node.args.args[:1]}
        short = {name for name, node in self.functions.items() if len(node.args.args) < 2}
        only_imports = all(isinstance(node, ast.Import | ast.ImportFrom) for node in self.statements)
        names = imported | short | _stored([each for node in made for each in ast.walk(node)])
        return (
            bool(
                names & {*OPERATIONS, "*"} - {"sample", "filter", "gradient"} or firsts & {"model", "m"} or only_imports
            )
            and self.path.suffix.lower() == ".py"
        )

    def _takes_a_model(self, function: Function) -> bool:
        required = [slot.name for slot in _parameters(function, Holder.ARGUMENT) if slot.is_required]
        if not required or len(required) > 1 + len(OPERATIONS[function.name].arguments):
            return not required and bool(function.args.vararg)
        read = {slot.name for receiver in self._read_from(required[0]) for slot in receiver.slots}
        has_own_tables = any(
            Role.TRANSITION in roles_of(name) or Role.START in roles_of(name) for name in read - ADAPTERS_MODEL
        )
        is_model = roles_of(required[0])[:1] in ((), (Role.MODEL,)) or required[0] == "m"
        return is_model and (not has_own_tables or {"start", "transition"} <= read)

    @cached_property
    def routines(self) -> list[Routine]:
        found = [self._routine(name, node, None) for name, node in self.functions.items()]
        for name, owner in self.classes.items():
            is_base = any(name in map(ast.unparse, other.bases) for other in self.classes.values())
            if not (is_base and re.search(r"NotImplemented|abstractmethod", ast.unparse(owner))):
                found += (
                    self._routine(f"{name}.{method}", node, owner) for method, node in self._methods(owner).items()
                )
        return sorted(filter(None, found), key=lambda routine: [*Kind].index(routine.kind))

    def _methods(self, owner: ast.ClassDef) -> dict[str, Function]:
        return {
            node.name: node for each in self._lineage(owner)[::-1] for node in each.body if isinstance(node, Function)
        }

    def _lineage(self, owner: ast.ClassDef) -> list[ast.ClassDef]:
        bases = (self.classes.get(ast.unparse(base)) for base in owner.bases)
        return [owner, *(each for base in bases if base and base is not owner for each in self._lineage(base))]

    def _routine(self, name: str, node: Function, owner: ast.ClassDef | None) -> Routine | None:
        if not (kind := kind_of(node.name, _by_contents(node))) or node.name.startswith("__"):
            return None
        is_static = any(ast.unparse(each) == "staticmethod" for each in node.decorator_list)
        arguments = _parameters(node, Holder.ARGUMENT)[bool(owner and not is_static) :]
        known = self.functions | (self._methods(owner) if owner else {})
        reached = [node]
        for function in reached:
            called = (
                getattr(each.func, "attr", getattr(each.func, "id", ""))
                for each in ast.walk(function)
                if isinstance(each, ast.Call)
            )
            reached += [known[each] for each in dict.fromkeys(called) if each in known and known[each] not in reached]
        if owner and not is_static:
            receivers = [self._instance(owner)]
        else:
            passed = [slot.name for slot in arguments if Role.MODEL in roles_of(slot.name)]
            receivers = [
                each
                for name in passed
                for each in (*map(self._instance, self.classes.values()), *self._read_from(name))
            ]
        slots = (*arguments, *(Slot(Holder.GLOBAL, each) for each in self._globals(reached)))
        return Routine(name, node, *kind, tuple(reached), slots, tuple(receivers), bool(owner and not is_static))

    def _globals(self, functions: Sequence[Function]) -> list[str]:
        """A script's functions often read its model, or its sizes, from outside."""
        defined = {
            *self.functions,
            *self.classes,
            *(each.asname or each.name for each in self.nodes if isinstance(each, ast.alias)),
        }
        read: dict[str, None] = {}
        for function in functions:
            nodes = list(ast.walk(function))
            shared = {name for node in nodes if isinstance(node, ast.Global) for name in node.names}
            own = {node.arg for node in nodes if isinstance(node, ast.arg)} | _stored(nodes) - shared
            read |= {node.id: None for node in nodes if isinstance(node, ast.Name) and node.id not in own | defined}
        return [name for name in read if roles_of(name) and name in _stored(self.nodes)]

    def _instance(self, owner: ast.ClassDef) -> Receiver:
        made = self._methods(owner).get("__init__")
        fields = [node for each in self._lineage(owner)[::-1] for node in each.body if isinstance(node, ast.AnnAssign)]
        slots = (
            _parameters(made, Holder.CONSTRUCTOR)[1:]
            if made
            else [Slot(Holder.CONSTRUCTOR, ast.unparse(field.target), not field.value) for field in fields]
        )
        nodes = [node for each in self._lineage(owner) for node in ast.walk(each)]
        methods = {*self._methods(owner), *(_called(node.func) for node in nodes if _is_own_call(node))}
        fields_read = (node for node in nodes if isinstance(node, ast.Attribute) and ast.unparse(node.value) == "self")
        names = dict.fromkeys(node.attr for node in fields_read if node.attr not in methods)
        return Receiver(owner.name, (*slots, *(Slot(Holder.ATTRIBUTE, name) for name in names if roles_of(name))), True)

    def _read_from(self, model: str) -> list[Receiver]:
        """By what the code does with a parameter of this name."""
        found: dict[str, dict[str, None]] = {}
        for node in self.nodes:
            match node:
                case ast.Attribute(value=ast.Name(id=name), attr=field) if name == model:
                    found.setdefault("namespace", {})[field] = None
                case ast.Subscript(value=ast.Name(id=name), slice=ast.Constant(value=str() as key)) if name == model:
                    found.setdefault("dict", {})[key] = None
                case ast.Assign(targets=[ast.Tuple(elts=targets)], value=ast.Name(id=name)) if name == model:
                    if "_" not in (places := [ast.unparse(target) for target in targets]):
                        found.setdefault("tuple", dict.fromkeys(places))
        return [
            Receiver(form, tuple(Slot(Holder.ATTRIBUTE, name, form == "tuple") for name in names))
            for form, names in found.items()
        ]

    def is_stale(self, routine: Routine, replaced: Sequence[Slot]) -> bool:
        """Whether it reads something that was worked out from a table before that table was replaced."""
        names = {slot.name for slot in replaced}
        made = [node for node in self.nodes if isinstance(node, Function) and node.name == "__init__"]
        for node in (*self.statements, *(each for function in made for each in ast.walk(function))):
            if isinstance(node, ast.Assign) and (target := _called(node.targets[0])) not in names:
                sources = re.sub(r"len\([\w.]+\)|[\w.]+\.shape", "", ast.unparse(node.value))
                if names & {*re.findall(r"\w+", sources)} and target in routine.outside_names:
                    return True
        return False

    def example_sums_by_columns(self, role: Role) -> bool | None:
        """Of the file's own example of this table. None if it has none that shows."""
        for table in self._examples(role):
            by_rows, by_columns = (np.allclose(table.sum(axis=axis), 1, atol=0.011) for axis in (1, 0))
            if by_rows != by_columns:
                return by_columns
        return None

    def _examples(self, role: Role) -> Iterator[np.ndarray]:
        for node in self.nodes:
            if not isinstance(node, ast.Assign | ast.keyword):
                continue
            name = _called(node.targets[0]) if isinstance(node, ast.Assign) else node.arg or ""
            value = node.value.args[0] if isinstance(node.value, ast.Call) and node.value.args else node.value
            with suppress(ValueError, TypeError, ZeroDivisionError):
                if role in roles_of(name)[:2] and (table := np.array(_literal(value), dtype=float)).ndim == 2:
                    yield table


def _is_own_call(node: ast.AST) -> TypeGuard[ast.Call]:
    return isinstance(node, ast.Call) and bool(re.fullmatch(r"self\.\w+", ast.unparse(node.func)))


def _literal(node: ast.expr) -> object:
    match node:
        case ast.List(elts=items) | ast.Tuple(elts=items) | ast.Dict(values=items):
            return [_literal(item) for item in items]
        case ast.BinOp(
            left=ast.Constant(value=int() | float() as top),
            op=ast.Div(),
            right=ast.Constant(value=int() | float() as bottom),
        ):
            return top / bottom
    return ast.literal_eval(node)


def _stored(nodes: Sequence[ast.AST]) -> set[str]:
    return {node.id for node in nodes if isinstance(node, ast.Name) and isinstance(node.ctx, ast.Store)}


def _parameters(function: Function, holder: Holder) -> list[Slot]:
    given = function.args
    ordered = [*given.posonlyargs, *given.args]
    required = ordered[: len(ordered) - len(given.defaults)]
    slots = [Slot(holder, each.arg, each in required, each in given.posonlyargs) for each in ordered]
    return slots + [
        Slot(holder, each.arg, not default) for each, default in zip(given.kwonlyargs, given.kw_defaults, strict=True)
    ]
