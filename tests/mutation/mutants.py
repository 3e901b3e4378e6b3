"""Plant one fault at each site of a plain implementation. Nothing here knows what the suite catches."""

import ast
import random
from collections import defaultdict
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from types import SimpleNamespace
from typing import Any

import numpy as np

from crosscheck.fixtures.generators.variants import VARIANTS, Variant
from tests.mutation.faults import Fault, faults_for
from tests.mutation.probes import DIMENSIONS, OPERATIONS, answer, tracer

SEED = 0
HERE = Path(__file__).parent
FIRST = tuple(v for v in VARIANTS if not v.extension and (v.family.has_closed_form or v.family.name == "gamma"))
# Each implementation, with the variants that its mutants are for.
PLAIN = {
    HERE.parent / "implementations" / "every_family.py": FIRST,
    HERE / "styles" / "rescaled.py": FIRST,
    HERE.parent / "implementations" / "covariates.py": tuple(each for each in VARIANTS if each not in FIRST),
}


@dataclass(frozen=True)
class Mutant:
    """It offers one family and one operation, so that no other can give the fault away."""

    file: Path
    site: int
    fault: Fault
    variant: Variant
    operation: str

    def adapter(self) -> SimpleNamespace:
        return self._offering(_planted(self.file, {self.site}, lambda _, value: self.fault.apply(value)))

    def original(self) -> SimpleNamespace:
        return self._offering(unchanged(self.file))

    def _offering(self, code: SimpleNamespace) -> SimpleNamespace:
        function = {self.operation: getattr(code, self.operation)}
        model = self.variant.example
        families = [node.family.name for node in model.emission.nodes.values()]
        return SimpleNamespace(FAMILIES=families, TRANSITIONS=[model.kind], PACKAGES=["numpy"], **function)

    def __str__(self) -> str:
        node = _sites(ast.parse(self.file.read_text()))[self.site]
        where = f"{self.file.name}:{node.lineno}, {self.variant.name} {self.operation}"
        return f"{where}: `{ast.unparse(node)}` {self.fault.name}"


def mutants(seed: int) -> list[Mutant]:
    return [mutant for file in PLAIN for mutant in _mutants_of(file, random.Random(f"{seed} {file.name}"))]


@cache
def unchanged(file: Path) -> SimpleNamespace:
    return _planted(file, set(), lambda _, value: value)


def group_of(variant: Variant) -> str:
    """The family, or the kind of transitions where they change."""
    return variant.example.family.name if variant.example.kind == "constant" else variant.example.kind


def _mutants_of(file: Path, dice: random.Random) -> Iterator[Mutant]:
    for site, uses in sorted(_trace(file).items()):
        options = [(use, faults) for use, values in uses.items() if (faults := [*faults_for(values, DIMENSIONS)])]
        groups = sorted({group_of(variant) for (variant, _), _ in options})
        # A formula of few sites would get few mutants, so in the last file those of one family get two.
        for _ in range(2 if len(groups) in (1, 2) and PLAIN[file] is not FIRST else bool(groups)):
            group = dice.choice(groups)
            use, faults = dice.choice([(use, faults) for use, faults in options if group_of(use[0]) == group])
            kind = dice.choice(sorted({fault.kind for fault in faults}))
            yield Mutant(file, site, dice.choice([fault for fault in faults if fault.kind == kind]), *use)


@cache
def _trace(file: Path) -> dict[int, dict[tuple[Variant, str], list[Any]]]:
    """The values that each site takes on ordinary input, for each variant and operation that reaches it."""

    def note(site: int, value: Any) -> Any:
        seen[site][use].append(value.copy() if isinstance(value, np.ndarray | list) else value)
        return value

    seen: dict[int, dict[tuple[Variant, str], list[Any]]] = defaultdict(lambda: defaultdict(list))
    code = _planted(file, set(range(len(_sites(ast.parse(file.read_text()))))), note)
    for use in ((variant, operation) for variant in PLAIN[file] for operation in OPERATIONS):
        if use[1] != "em_step" or use[0] in FIRST or has_closed_form(use[0]):
            answer(code, use[1], tracer(use[0]))
    return seen


def has_closed_form(variant: Variant) -> bool:
    """Any other step is judged by its objective, so a small fault in it is a partial step."""
    nodes = variant.example.emission.nodes.values()
    return variant.example.kind != "logistic" and all(
        node.family.has_closed_form and node.family.holds != "base" for node in nodes
    )


def _sites(tree: ast.Module) -> list[ast.expr]:
    """Whatever is assigned, returned, looped over, divided by, reduced or passed first, and each parameter read."""
    found: list[ast.expr | None] = []
    for node in (
        node for function in tree.body if isinstance(function, ast.FunctionDef) for node in ast.walk(function)
    ):
        match node:
            case ast.Assign(value=value) | ast.AugAssign(value=value) | ast.Return(value=value):
                found += value.elts if isinstance(value, ast.Tuple) else [value]
            case ast.For(iter=value) | ast.comprehension(iter=value) | ast.BinOp(op=ast.Div(), right=value):
                found.append(value)
            case ast.Call(func=ast.Attribute(value=value, attr="sum" | "mean" | "max" | "argmax")):
                found.append(value)
            case ast.Call(func=ast.Name(id="len") | ast.Attribute(attr="zeros_like" | "ones_like" | "ndim")):
                pass
            case ast.Call(args=[value, *_]) if not isinstance(value, ast.Starred):
                found.append(value)
            case ast.Attribute(value=ast.Name(id="model" | "e" | "moves"), ctx=ast.Load()):
                found.append(node)
    return [node for node in dict.fromkeys(found) if node]


def _planted(file: Path, chosen: set[int], fault: Callable[[int, Any], Any]) -> SimpleNamespace:
    """The file's code, in which the value of each chosen site goes through `fault`."""
    tree = ast.parse(file.read_text())
    numbers = {node: site for site, node in enumerate(_sites(tree)) if site in chosen}

    class Planter(ast.NodeTransformer):
        def visit(self, node: ast.AST) -> ast.AST:
            self.generic_visit(node)
            if node not in numbers:
                return node
            return ast.Call(ast.Name("_fault", ast.Load()), [ast.Constant(numbers[node]), node], [])

    names = {"_fault": fault}
    exec(compile(ast.fix_missing_locations(Planter().visit(tree)), file.name, "exec"), names)
    return SimpleNamespace(**names)
