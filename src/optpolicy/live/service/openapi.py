"""Describe one experiment's routes in OpenAPI, and show that as a page that needs no network."""

import secrets
from typing import Any

from optpolicy.live.inputs import MAX_ID_LENGTH
from optpolicy.live.layout import Layout
from optpolicy.policies.covariates import Covariate, Numeric

UNIT_BYTES, EVENTS_BYTES, MOST_EVENTS = 2**15, 2**20, 1_000

Schema = dict[str, Any]

_KEY = {"type": ["string", "integer"], "minLength": 1, "maxLength": MAX_ID_LENGTH}
_ID = _KEY | {"description": "Names the unit."}
_ERRORS = {
    "4XX": "A mistake, which `error` names. Nothing was changed.",
    "503": "The service cannot answer now. Send the request again.",
}


def assigning(layout: Layout) -> Schema:
    """Return the keywords that describe /assign."""
    covariates = layout.known.covariates
    fields = {"id": _ID} | {each.name: _covariate(each) for each in covariates}
    example = {"id": "ada"} | {each.name: _example(each) for each in covariates}
    answer = _object(dict.fromkeys(["action", layout.action], _action(layout)))
    keywords = _taking(_object(fields), example, f"At most {UNIT_BYTES:,} bytes.")
    keywords["responses"]["200"] = _json(answer) | {"description": "What the unit is to get."}
    return keywords


def streaming(layout: Layout) -> Schema:
    """Return the keywords that describe /events."""
    fields = {
        "event": _KEY | {"description": "Names the event, so that it counts once."},
        "id": _ID,
    }
    for name in layout.outcomes:
        fields[name] = {"type": ["number", "null"], "description": "Adds to the unit's total."}
    fields[layout.action] = _action(layout) | {"description": "What was really served."}
    event = _object(fields) | {"required": ["event", "id"]}
    example = [{"event": "order-1", "id": "ada", next(iter(layout.outcomes)): 1}]
    limits = f"A list of at most {MOST_EVENTS:,} events and {EVENTS_BYTES:,} bytes."
    return _taking({"type": "array", "items": event, "maxItems": MOST_EVENTS}, example, limits)


def require_token(document: Schema) -> None:
    """Say in the document that every route needs the token."""
    schemes = {"token": {"type": "http", "scheme": "bearer"}}
    document.setdefault("components", {})["securitySchemes"] = schemes
    document["security"] = [{"token": []}]


def page(document: Schema) -> str:
    """Return the document as a page from which each route can be tried."""
    from optpolicy.common.page import render  # it brings matplotlib, which is slow to import

    title, nonce = document["info"]["title"], secrets.token_urlsafe()
    return render(__package__, "openapi.html.j2", title=title, document=document, nonce=nonce)


def _taking(schema: Schema, example: Any, limits: str) -> Schema:
    body = _json(schema, example=example) | {"required": True, "description": limits}
    error = _json(_object({"error": {"type": "string"}}))
    responses = {status: error | {"description": words} for status, words in _ERRORS.items()}
    return {"openapi_extra": {"requestBody": body}, "responses": responses}


def _json(schema: Schema, **more: Any) -> Schema:
    return {"content": {"application/json": {"schema": schema, **more}}}


def _object(fields: dict[str, Any]) -> Schema:
    return {"type": "object", "properties": fields, "required": list(fields)}


def _action(layout: Layout) -> Schema:
    return {"type": "string", "enum": list(layout.labels)} if layout.labels else {"type": "number"}


def _covariate(covariate: Covariate) -> Schema:
    kind = "number" if isinstance(covariate, Numeric) else "string"
    return {"type": [kind, "null"], "description": "A covariate."}


def _example(covariate: Covariate) -> Any:
    if isinstance(covariate, Numeric):
        return covariate.cuts[len(covariate.cuts) // 2] if covariate.cuts else 0
    return next(filter(None, covariate.levels), "any")
