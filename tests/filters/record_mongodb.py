#!/usr/bin/env python3
"""Writes mongodb.tsv.gz: seeded rows, filters and updates, with a real MongoDB's answers.
tests/system/search/mongodb_test.c holds akin to them. This needs pymongo, and the URI of a MongoDB
of your own, in which it makes and drops the database akin_recording.

Each line is one of these, with tabs between its cells:

  version  MongoDB's version.
  row      A row's attributes. Rows are numbered from 0.
  filter   A filter, and for each row 1 if it passes or 0 if it does not.
  update   A row's attributes, an update, and the attributes afterwards or "refused".
"""

import gzip
import json
import random
import re
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import pymongo
from bson.regex import Regex

ROWS, FILTERS, UPDATES = 160, 4000, 600

# Few keys and values, so that filters often meet what the rows hold. Some keys look like positions.
KEYS = ["a", "a", "b", "b", "c", "0", "1"]
PARTS = [*KEYS, "0", "2", "01"]
BOUNDS = [0, 1, 2, 1.0, 1.5, -1, 2**53 + 1, 2.0**53, "", "x", "y", "1", "é", True, False]
SCALARS = [*BOUNDS, 1, 2, None, None, None, "X y", "y\nx\n", "É"]
PATTERNS = ["", "x", "^x", "x$", "^.$", "y.x", "x y", "é", r"^\w$", r"\d|y", "(?i)X", r"x\z"]
OPERATORS = ["$eq", "$ne", "$in", "$nin", "$gt", "$gte", "$lt", "$lte", "$exists", "$not"]
OPERATORS += ["$all", "$size", "$regex", "$elemMatch", "$elemMatch"]

rng = random.Random(1)


def random_object(depth: int) -> dict[str, Any]:
    return {rng.choice(KEYS): random_value(depth - 1) for _ in range(rng.choice([0, 1, 1, 2, 3]))}


def random_value(depth: int) -> Any:
    choice = rng.random() if depth > 0 else 0
    if choice < 0.3:
        return rng.choice(SCALARS)
    if choice < 0.55:
        return random_object(depth)
    if choice < 0.7:
        return [random_object(depth - 1) for _ in range(rng.randint(1, 3))]
    return [random_value(depth - 1) for _ in range(rng.randint(0, 3))]


def random_row() -> dict[str, Any]:
    return {key: random_value(rng.randint(1, 5)) for key in "ab" if rng.random() < 0.9}


def places(value: Any, path: tuple[str, ...] = ()) -> Iterator[tuple[tuple[str, ...], Any]]:
    """Yield everything inside a value, with its path. Some paths leave out a list's position."""
    if path:
        yield path, value
    if isinstance(value, dict):
        for key, item in value.items():
            yield from places(item, (*path, key))
    elif isinstance(value, list):
        for position, item in enumerate(value):
            yield from places(item, (*path, str(position)) if rng.random() < 0.5 else path)


def random_place(rows: list[Any]) -> tuple[str, Any]:
    """Return a path and a value: mostly ones that a row has, or nearly has."""
    path, value = rng.choice([(("a",), 1), *places(rng.choice(rows))])
    if rng.random() < 0.3:
        path = (*path[: rng.randint(1, len(path))], *rng.choices(PARTS, k=rng.randint(1, 2)))
    return ".".join(path), value


def random_pattern() -> dict[str, str]:
    options = {"$options": "".join(rng.sample("imsx", rng.randint(0, 2)))}
    return {"$regex": rng.choice(PATTERNS), **rng.choice([options, {}])}


def random_element_filter(near: Any) -> dict[str, Any]:
    element = rng.choice(near) if near and isinstance(near, list) else near
    if rng.random() < 0.5:
        return random_operators(element)
    return random_filter([element], 1) if rng.random() < 0.95 else {}


def random_operators(near: Any) -> dict[str, Any]:
    def operand() -> Any:
        return rng.choice([near, near, None, random_value(0), random_value(2)])

    def item() -> Any:
        if rng.random() < 0.1:
            pattern = random_pattern()
            return Regex(pattern["$regex"], pattern.get("$options", ""))
        return rng.choice([*near, operand()]) if isinstance(near, list) else operand()

    operators: dict[str, Any] = {}
    for name in rng.sample(OPERATORS, rng.choice([1, 1, 1, 2])):
        if name in ("$eq", "$ne"):
            operators[name] = operand()
        elif name in ("$in", "$nin"):
            operators[name] = [item() for _ in range(rng.randint(0, 4))]
        elif name == "$all" and rng.random() < 0.2:
            operators[name] = [{"$elemMatch": random_element_filter(near)} for _ in range(2)]
        elif name == "$all":
            operators[name] = [item() for _ in range(rng.choice([0, 1, 1, 2, 2, 3]))]
        elif name == "$size":
            operators[name] = rng.choice([0, 1, 2, 2.0, 3])
        elif name == "$regex":
            operators |= random_pattern()
        elif name == "$elemMatch":
            operators[name] = random_element_filter(near)
        elif name == "$exists":
            operators[name] = rng.choice([True, False, 1, 0])
        elif name == "$not":
            operators[name] = random_operators(near)
        else:
            operators[name] = rng.choice(BOUNDS)
    return operators


def random_filter(rows: list[Any], depth: int = 2) -> dict[str, Any]:
    where: dict[str, Any] = {}
    for _ in range(rng.choice([1, 1, 1, 1, 2])):
        path, near = random_place(rows)
        if depth and rng.random() < 0.1:
            parts = [random_filter(rows, depth - 1) for _ in range(rng.randint(1, 3))]
            where[rng.choice(["$and", "$or", "$nor"])] = parts
        else:
            where[path] = rng.choice([near, None]) if rng.random() < 0.3 else random_operators(near)
    return where


def pattern_as_json(pattern: Any) -> dict[str, str]:
    letters = [letter for letter in "imsx" if pattern.flags & re.RegexFlag[letter.upper()]]
    return {"$regex": pattern.pattern, "$options": "".join(letters)}


def as_json(value: Any) -> str:
    return json.dumps(value, separators=(",", ":"), ensure_ascii=False, default=pattern_as_json)


def record_filters(collection: Any) -> Iterator[list[str]]:
    rows = [{"a": [{"b": 1}, {"c": 2}]}, {"a": [1, 2]}, {"a": []}, {"a": [[]]}, {"a": [{}]}, {}]
    rows += [random_row() for _ in range(ROWS - len(rows))]
    collection.insert_many({"_id": number, **row} for number, row in enumerate(rows))
    yield from (["row", as_json(row)] for row in rows)
    for where in [{"a.b": None}, {}, *(random_filter(rows) for _ in range(FILTERS))]:
        passing = {found["_id"] for found in collection.find(where, {"_id": True})}
        yield ["filter", as_json(where), "".join("01"[i in passing] for i in range(ROWS))]


def record_updates(collection: Any) -> Iterator[list[str]]:
    for number in range(UPDATES):
        row = random_row()
        # MongoDB takes 01 for a position in updates, but not in filters. akin never does.
        paths = [random_place([row])[0].replace("01", "3") for _ in range(rng.choice([1, 1, 2, 3]))]
        update = {path: random_value(1) for path in paths}
        collection.insert_one({"_id": number, **row})
        operators = {
            "$set": {path: value for path, value in update.items() if value is not None},
            "$unset": {path: "" for path, value in update.items() if value is None},
        }
        try:
            collection.update_one({"_id": number}, operators)
            outcome = as_json(collection.find_one({"_id": number}, {"_id": False}))
        except pymongo.errors.WriteError:
            outcome = "refused"
        yield ["update", as_json(row), as_json(update), outcome]


def main() -> None:
    client: Any = pymongo.MongoClient(sys.argv[1])
    database = client.akin_recording
    client.drop_database(database)
    lines = [["version", client.server_info()["version"]]]
    lines += [*record_filters(database.filtered), *record_updates(database.updated)]
    client.drop_database(database)
    text = "".join("\t".join(cells) + "\n" for cells in lines)
    Path(__file__).with_name("mongodb.tsv.gz").write_bytes(gzip.compress(text.encode(), mtime=0))


if __name__ == "__main__":
    main()
