"""A short script that reproduces a finding. Users' text goes into it only as repr()."""

import ast
import re
from functools import partial
from pathlib import Path

from jinja2 import Environment, PackageLoader, StrictUndefined

from crosscheck.checks.check import BehaviourQuestion
from crosscheck.diagnosis.causes import SELF_EVIDENT
from crosscheck.diagnosis.reproduction.comparison import comparison_for
from crosscheck.diagnosis.reproduction.literals import literal, namespace, source
from crosscheck.diagnosis.reproduction.sources import NOTES, excerpt, location_source
from crosscheck.execution.machine_paths import without_folders
from crosscheck.execution.trial import Trial
from crosscheck.judging.expectation import Malformed
from crosscheck.spec.fixture import GRID
from crosscheck.targets.connection import Connection
from crosscheck.targets.target import Target
from crosscheck.targets.worker import densities, model
from crosscheck.targets.worker.model import AdapterModel
from crosscheck.targets.worker.session import as_argument, as_option

# Code with any of these needs the model's methods, or may give back a model whose tables are keyed by label.
VIEWS = re.compile(r"by_label|\.(log_)?densities\b|\.matrices\(|\.labels\b|to_dict|\.states\b|\.symbols\b")
MOST_LABELS = 1_000  # with more, the class that makes them up is shorter than their list
MODULES = ("base64", "json", "os", "runpy", "sys", "zlib", "crosscheck")
NAMES = {
    "copy": ["deepcopy"],
    "decimal": ["Decimal"],
    "math": ["inf", "nan"],
    "pathlib": ["Path"],
    "types": ["SimpleNamespace"],
}
TEMPLATES = Environment(
    loader=PackageLoader(__package__, ""), undefined=StrictUndefined, trim_blocks=True, lstrip_blocks=True
)
TEMPLATES.filters["literal"] = literal


def script_for(connection: Connection, example: Trial, title: str) -> str:
    """Empty for functions that live only in the caller's process.

    Where that is as short, it calls the code itself and needs only numpy. Otherwise crosscheck judges the one case.
    """
    target, found = connection.target, example.worst.judgement
    file = target.code or target.adapter or getattr(target.functions, "__file__", None)
    if not (file or target.command):
        return ""
    try:
        fields = None if target.code or target.command else _direct_call(connection, example, Path(str(file)))
    except Malformed:
        fields = None
    fields = fields or _through_crosscheck(target, example, str(file))
    render = partial(
        TEMPLATES.get_template("script.py.jinja").render,
        **{"library": None, "views": None, "case": None} | fields,
        headline=repr(without_folders(f"{target.name}: {title}")),
        observed=repr(without_folders(found.message)),
        notes=NOTES,
    )
    unpacks = 'unpacked("' in render(unpacks=False, imports="")
    return render(unpacks=unpacks, imports=_imports(render(unpacks=unpacks, imports="")))


def _direct_call(connection: Connection, example: Trial, adapter: Path) -> dict[str, object] | None:
    """Raises Malformed, or gives None, where only crosscheck can read or judge the answer."""
    target, (question, _, found) = connection.target, example.worst
    call, code = question.call, adapter.read_text(errors="replace")
    given = AdapterModel(call.model.json)
    library = excerpt(code, call.operation, "configure") if target.library else None
    texts = [library] if library else _with_neighbours(adapter, code)
    uses_views = any(map(VIEWS.search, texts)) or "rivals" in call.arguments or call.shape.symbols > MOST_LABELS
    uses_views |= bool(call.model.family.holds) or call.model.kind != "constant"
    has_values = not (isinstance(question, BehaviourQuestion) or found.verdict == "error")
    comparison = comparison_for(example) if has_values else None
    is_other_behaviour = (
        isinstance(question, BehaviourQuestion) and found.verdict == "wrong" and found.symptom not in SELF_EVIDENT
    )
    if (
        (has_values and not comparison)
        or is_other_behaviour
        or found.symptom == "shape"
        or (uses_views and not library)
    ):
        return None
    return {
        "versions": repr(", ".join(f"{name} {version}" for name, version in connection.declaration.packages.items())),
        "library": library,
        "settings": ", ".join(f"{name}={value!r}" for name, value in target.options.items()),
        "places": "" if library else location_source(str(adapter)),
        "views": _worker_source("AdapterModel") if uses_views else None,
        "model": f"AdapterModel({literal(call.model.json)})" if uses_views else namespace(given),
        "operation": call.operation.value,
        "arguments": {name: source(as_argument(name, value, given)) for name, value in call.arguments.items()},
        "options": {name: source(as_option(name, value, call.arguments)) for name, value in call.keywords.items()},
        "symptom": found.symptom,
        "comparison": comparison,
    }


def _through_crosscheck(target: Target, example: Trial, file: str) -> dict[str, object]:
    command = f"command=[{', '.join(map(location_source, target.command))}]"
    places = [repr(target.name) if target.library else command if target.command else location_source(file)]
    places += [f"python={location_source(str(target.python))}"] if target.python and not target.library else []
    case = example.fixture.model_dump(
        include={"model", "sequences", "inputs", "options", "invalid", "source"}, exclude_defaults=True
    )
    case = {
        name: value for name, value in case.items() if name != "source" or value == GRID
    }  # the grid has its own arguments
    return {"check": example.check.id, "case": literal(case), "places": ", ".join(places)}


def _imports(script: str) -> str:
    used = {node.id for node in ast.walk(ast.parse(script)) if isinstance(node, ast.Name)}
    modules = [name for name in MODULES if name in used]
    names = [
        f"from {module} import {', '.join(own)}"
        for module, names in NAMES.items()
        if (own := [n for n in names if n in used])
    ]
    return "\n".join(
        [*[f"import {', '.join(modules)}"] * bool(modules), *names, *["import numpy as np"] * ("np" in used)]
    )


def _with_neighbours(adapter: Path, code: str) -> list[str]:
    """The adapter's source, and that of the files and packages beside it that it imports."""
    places = [adapter.parent / name for name in set(re.findall(r"(?:import|from)\s+(\w+)", code))]
    files = (file for place in places for file in (place.with_suffix(".py"), *place.rglob("*.py")) if file.is_file())
    return [code, *(file.read_text(errors="replace") for file in files)]


def _worker_source(*wanted: str) -> str:
    files = (Path(str(module.__file__)) for module in (densities, model))
    return excerpt("\n".join(file.read_text("utf-8") for file in files), *wanted)
