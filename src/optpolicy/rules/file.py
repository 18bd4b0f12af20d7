"""Save and load a rule. The JSON never holds code; a scikit-learn score has a file beside it."""

import hashlib
import json
import pickle
from pathlib import Path
from typing import Any

from optpolicy.common.errors import InputError
from optpolicy.common.user_files import check_output, parse_json, written
from optpolicy.rules.definition import Definition
from optpolicy.rules.document import MAX_DEPTH, from_document, scores_of, to_document
from optpolicy.rules.score import Estimators

MAX_BYTES = 32 * 2**20  # boosted trees take about a quarter of one for each arm and score
_LINE = 100
_MODEL_SUFFIX = {"score": ".model.pickle", "gain": ".gain.pickle"}


def read_rule(path: Path, trust_model: bool) -> Definition:
    """Return what a rule's file holds. A model that its tree does not ask is opened if trusted."""
    document, models = _read_json(path), {}
    for key, suffix in _MODEL_SUFFIX.items():
        score = document.get(key) if isinstance(document, dict) else None
        if isinstance(score, dict) and "model_sha256" in score and (trust_model or key == "score"):
            models[key] = _read_model(path.with_suffix(suffix), score["model_sha256"], trust_model)
    return from_document(document, f"The rule in {path.name}", models)


def check_rule_path(path: Path) -> None:
    """Refuse a path that cannot be written, or that may hold the user's data."""
    check_output(path, "The rule's file", ".json")


def save_rule(rule: Definition, path: Path) -> None:
    """Write the rule's file, and before it the model's if it has one."""
    check_rule_path(path)
    document, contents = to_document(rule), {}
    for key, score in scores_of(rule).items():
        if isinstance(score.model, Estimators):
            pickled = contents[path.with_suffix(_MODEL_SUFFIX[key])] = _pickled(score.model)
            document[key]["model_sha256"] = hashlib.sha256(pickled).hexdigest()
    contents[path] = (_laid_out(document) + "\n").encode()
    for target, content in contents.items():
        with written(target) as draft:
            draft.write_bytes(content)


def _pickled(model: Estimators) -> bytes:
    try:
        return pickle.dumps((model.models, model.sizes))
    except (pickle.PicklingError, AttributeError, TypeError) as error:
        raise InputError(f"The score's model cannot be saved: {error}.") from None


def _laid_out(value: Any, indent: str = "") -> str:
    """Return JSON in which whatever fits on a line, such as a question, takes one.

    So does each of a score's trees, which alone are lists that start with a number and hold more.
    """
    if isinstance(value, list) and value and type(value[0]) is int and list in map(type, value):
        return json.dumps(value, separators=(",", ":"))
    flat, inner = json.dumps(value, ensure_ascii=False), indent + "  "
    if not isinstance(value, dict | list) or (indent and len(inner + flat) <= _LINE):
        return flat
    if isinstance(value, list):
        lines = [_laid_out(each, inner) for each in value]
    else:
        lines = [f"{_laid_out(key)}: {_laid_out(each, inner)}" for key, each in value.items()]
    return f"{flat[0]}\n{inner}" + f",\n{inner}".join(lines) + f"\n{indent}{flat[-1]}"


def _read_json(path: Path) -> Any:
    if not path.is_file():
        raise InputError(f"There is no rule file {path}.")
    if path.stat().st_size > MAX_BYTES:
        raise InputError(f"{path.name} is over the limit of {MAX_BYTES >> 20} MiB for a rule.")
    try:
        return parse_json(path.read_bytes())
    except RecursionError:
        raise InputError(f"{path.name} is nested beyond the limit of {MAX_DEPTH}.") from None
    except (OSError, ValueError) as error:
        raise InputError(f"Cannot read {path.name} as a rule in JSON: {error}.") from None


def _read_model(path: Path, digest: Any, trusted: bool) -> Estimators:
    if not trusted:
        raise InputError(
            f"This rule needs the scikit-learn model in {path.name}, and opening that can run any "
            "code. If you trust its source, pass --trust-model, or trust_model=True in Python."
        )
    try:
        pickled = path.read_bytes()
        if hashlib.sha256(pickled).hexdigest() != digest:
            raise ValueError("it is not the model that the rule was saved with")
        return Estimators(*pickle.loads(pickled))
    except Exception as error:  # unpickling raises whatever the model's own code does
        raise InputError(f"Cannot open the rule's model {path}: {error}.") from None
