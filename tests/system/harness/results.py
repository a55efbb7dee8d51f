"""Checks JSON results against the schema that the docs publish."""

import json
from functools import cache
from typing import Any

from .bench import SOURCE


@cache
def validator(definition: str | None) -> Any:
    # Importing it takes seconds in the VM, so only the tests that validate pay for that.
    from jsonschema import Draft202012Validator

    schema = json.loads((SOURCE / "docs/results.schema.json").read_text())
    if definition:
        schema = {"$defs": schema["$defs"], "$ref": f"#/$defs/{definition}"}
    return Draft202012Validator(schema)


def valid(document: Any, definition: str | None = None) -> Any:
    """Returns the document, which must match the schema or one of its definitions."""
    validator(definition).validate(document)
    return document
