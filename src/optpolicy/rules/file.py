"""Save and load a rule. The JSON never holds code; a scikit-learn score has a file beside it."""

import hashlib
import json
import pickle
from pathlib import Path
from typing import Any

from optpolicy.common.errors import InputError
from optpolicy.common.user_files import check_output, parse_json, written
from optpolicy.rules.definition import Definition
from optpolicy.rules.document import MAX_DEPTH, from_document, to_document
from optpolicy.rules.score import Estimators

MAX_BYTES = 2 * 2**20  # the largest score, 900 terms for 20 arms, takes a quarter of this
_LINE = 100


def read_rule(path: Path, trust_model: bool) -> Definition:
    """Return what a rule's file holds, with its score's model if it has one and that is trusted."""
    document, model = _read_json(path), None
    score = document.get("score") if isinstance(document, dict) else None
    if isinstance(score, dict) and "model_sha256" in score:
        model = _read_model(_model_path(path), score["model_sha256"], trust_model)
    return from_document(document, f"The rule in {path.name}", model)


def check_rule_path(path: Path) -> None:
    """Refuse a path that cannot be written, or that may hold the user's data."""
    check_output(path, "The rule's file", ".json")


def save_rule(rule: Definition, path: Path) -> None:
    """Write the rule's file, and before it the model's if it has one."""
    check_rule_path(path)
    document, contents = to_document(rule), {}
    if rule.score and isinstance(model := rule.score.model, Estimators):
        try:
            pickled = contents[_model_path(path)] = pickle.dumps((model.models, model.sizes))
        except (pickle.PicklingError, AttributeError, TypeError) as error:
            raise InputError(f"The score's model cannot be saved: {error}.") from None
        document["score"]["model_sha256"] = hashlib.sha256(pickled).hexdigest()
    contents[path] = (_laid_out(document) + "\n").encode()
    for target, content in contents.items():
        with written(target) as draft:
            draft.write_bytes(content)


def _laid_out(value: Any, indent: str = "") -> str:
    """Return JSON in which whatever fits on a line, such as a question, takes one."""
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
        raise InputError(f"{path.name} is over the limit of 2 MiB for a rule.")
    try:
        return parse_json(path.read_bytes())
    except RecursionError:
        raise InputError(f"{path.name} is nested beyond the limit of {MAX_DEPTH}.") from None
    except (OSError, ValueError) as error:
        raise InputError(f"Cannot read {path.name} as a rule in JSON: {error}.") from None


def _model_path(path: Path) -> Path:
    return path.with_suffix(".model.pickle")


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
