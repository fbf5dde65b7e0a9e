"""This client and docs/protocol.md are held to the table of requests in protocol/requests.c."""

import inspect
import shutil
import subprocess
import sys
from pathlib import Path

import msgpack
import pytest

from akin_client import Client, Write, _reads
from akin_client._reads import DEFAULT_K

SOURCE = Path(__file__).resolve().parents[3]
FORM = {"dim", "fields", "metric", "type", "ephemeral", "host_rows"}

# Methods that are not called as their op is, and ops that the client sends by itself.
METHODS = {
    "list": Client.collections,
    "list_models": Client.models,
    "begin": Client.write,
    "append": Write.add,
}
WITHOUT_METHOD = {"attach", "detach", "allocate", "fill", "cancel", "commit", "abort"}

# Keys that are no parameter of their method.
ALWAYS_IMPLIED = {"write", "reply_buffer", "chain"}
IMPLIED = {
    "hello": {"protocol"},
    "list": {"serials"},
    "backup": {"serial"},
    "search": {"fields", "inputs", "filter_ids"},
    "add": {"fields", "inputs"},
    "append": {"fields", "inputs"},
    "update": {"fields"},
    "restore": {"name", "size", "log_size", "count_size", "offset", "data"},
    "begin": {"create", "replace_where"},
    "get": {"fields"},
    "export": {"fields"},
    "dedupe": {"clusters", "drop_list"},
    "pairs": {"pairs"},
    "matrix": {"column_ids"},
}
# Parameters that are no key of their op.
EXTRA = {
    "search": {"present"},
    "add": {"present"} | FORM - {"dim", "fields"},
    "append": {"present"},
    "update": {"present"},
    "begin": FORM,
    "backup": {"file"},
    "restore": {"source", "names", "to"},
    "drop": {"missing_ok"},
    "pairs": {"a", "b"},
    "hopfield": {"top"},
    "run": {"kernel", "params"},
}


@pytest.fixture(scope="module")
def ops():
    return msgpack.unpackb(subprocess.check_output("akin-requests"))["ops"]


def parameters_of(op):
    _, *parameters = inspect.signature(METHODS.get(op) or getattr(Client, op)).parameters.values()
    return {parameter.name: parameter.default for parameter in parameters}


def test_each_key_is_a_parameter_and_each_parameter_a_key(ops):
    for op in ops.keys() - WITHOUT_METHOD:
        keys, parameters = ops[op]["keys"].keys(), parameters_of(op).keys()
        assert keys - parameters - ALWAYS_IMPLIED == IMPLIED.get(op, set()), op
        assert parameters - keys == EXTRA.get(op, set()), op
    assert ops["begin"]["keys"]["create"]["keys"].keys() == FORM


def test_defaults_are_the_tables_or_left_to_the_daemon(ops):
    assert ops["search"]["keys"]["k"]["default"] == DEFAULT_K
    for op in ops.keys() - WITHOUT_METHOD:
        for name, default in parameters_of(op).items():
            key = ops[op]["keys"].get(name)
            if key is None or default is inspect.Parameter.empty:
                continue
            assert not key["required"], (op, name)
            if (op, name) != ("add", "create"):  # A switch here, and a map on the wire.
                assert default is None or default == key["default"], (op, name)
                assert default is None or not key["default_with"], (op, name)


def test_the_protocol_pages_tables_are_current():
    page = (SOURCE / "docs/protocol.md").read_bytes()
    script = [sys.executable, SOURCE / "scripts/requests/page.py", shutil.which("akin-requests")]
    fresh = subprocess.check_output(script, input=page)
    assert fresh.decode() == page.decode(), "run `make protocol-page`"


@pytest.mark.parametrize(("op", "needed"), [("search", {"queries": [1.0]}), ("graph", {})])
def test_each_scalar_option_of_a_search_is_sent(ops, op, needed):
    samples = {"boolean": True, "integer": 7, "number": 0.5, "path": "a.b"}
    keys = ops[op]["keys"].items()
    options = {name: samples[key["type"]] for name, key in keys if key["type"] in samples}
    assert {"k", "threshold", "group_by", "field_scores"} <= options.keys()
    assert options.items() <= getattr(_reads, op)("c", **needed, **options).request.items()
