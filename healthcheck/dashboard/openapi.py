"""The OpenAPI description, made from the annotations of the functions that serve the API."""

import inspect
import re
from collections.abc import Sequence
from typing import Any, TypedDict

import msgspec

from healthcheck.dashboard.access import API
from healthcheck.dashboard.routing import Operation, Text

Schema = dict[str, Any]

PATH = f"{API}/openapi.json"
ERRORS = {
    400: "A bad or unknown parameter",
    401: "No valid token",
    403: "The user may not do this",
    404: "It does not exist, or is in a set that the user may not see",
    503: "It cannot be had just now",
}
POST_ERRORS = {
    409: "It conflicts with what exists, or needs to be confirmed",
    413: "The body is too large",
    429: "A quota or a limit is reached; see Retry-After",
}
_IN_PATH = re.compile(r"\{(\w+):((?:[^{}]|\{[^{}]*\})*)\}")


class Error(TypedDict):
    error: str


def describe(operations: Sequence[Operation]) -> Schema:
    types = [kind for each in operations for kind in (_parameters_of(each), each.returns)]
    (error, *schemas), components = msgspec.json.schema_components(
        [Error, *types], ref_template="#/components/schemas/{name}"
    )
    paths: dict[str, Schema] = {}
    for operation, given, answer in zip(operations, schemas[::2], schemas[1::2], strict=True):
        parameters = components.pop(given["$ref"].rpartition("/")[2])
        path = _IN_PATH.sub(r"{\1}", operation.path)
        paths.setdefault(API + path, {})[operation.method.lower()] = {
            "operationId": _id_of(operation),
            "description": inspect.getdoc(operation.call.view) or "",
            **_request(operation, parameters),
            "responses": _responses(operation, answer, error),
        }
    return {
        "openapi": "3.1.0",
        "info": {"title": "healthcheck", "version": "1"},
        "security": [{"token": []}, {}],  # none is needed while there are no users
        "paths": paths,
        "components": {
            "schemas": components,
            "securitySchemes": {"token": {"type": "http", "scheme": "bearer"}},
        },
    }


def _id_of(operation: Operation) -> str:
    return "_".join([operation.method.lower(), *re.findall(r"\w+", _IN_PATH.sub(r"\1", operation.path))])


def _parameters_of(operation: Operation) -> type:
    """Those of the query or the body, as one Struct."""
    in_path = dict(_IN_PATH.findall(operation.path))
    fields = [field for field in operation.call.fields if field[0] not in in_path]
    if "run" in in_path:
        fields.append(("set", Text, ""))
    return msgspec.defstruct(_id_of(operation), fields, kw_only=True, forbid_unknown_fields=True)


def _request(operation: Operation, given: Schema) -> Schema:
    parameters = [
        {"name": name, "in": "path", "required": True, "schema": {"type": "string", "pattern": f"^({form})$"}}
        for name, form in _IN_PATH.findall(operation.path)
    ]
    if operation.method == "POST":
        body = {"required": bool(given["required"]), "content": {"application/json": {"schema": given}}}
        return {"parameters": parameters, "requestBody": body}
    parameters += [
        {"name": name, "in": "query", "required": name in given["required"], "schema": _without_null(schema)}
        for name, schema in given["properties"].items()
    ]
    return {"parameters": parameters}


def _without_null(schema: Schema) -> Schema:
    """A query says null by leaving the parameter out."""
    kinds = [kind for kind in schema.get("anyOf", ()) if kind != {"type": "null"}]
    return {"anyOf": kinds} if len(kinds) > 1 else next(iter(kinds), schema)


def _responses(operation: Operation, answer: Schema, error: Schema) -> Schema:
    content: Schema = {kind: {} for kind in operation.media_types}
    content = content or {"application/json": {"schema": answer}}
    errors = ERRORS | (POST_ERRORS if operation.method == "POST" else {})
    return {"200": {"description": "Done", "content": content}} | {
        str(status): {"description": meaning, "content": {"application/json": {"schema": error}}}
        for status, meaning in sorted(errors.items())
    }
