"""Filters that the rows show to be mistakes, with and without columns."""

import re

import numpy as np
import pytest

from akin_client import InvalidError

ROWS = [
    {"lang": "en", "p": 1.5, "ok": True, "o": {"g": 1}, "ts": "2024-05-01T10:00:00Z", "at": 5},
    {"lang": "en", "p": 3, "ok": False, "tags": [], "ts": "2024-05-02", "at": "2024-05-02"},
    {"lang": "de", "p": None, "ts": "2024-04-01", "parts": [{"k": 1}, {"k": 2}]},
]


@pytest.fixture(params=[1, 700], ids=["few", "columns"])
def copies(request, akin):
    rows = ROWS * request.param
    akin.add("rows", np.ones((len(rows), 9)), None, rows)
    for path in ("id", "lang", "p", "ok", "o", "ts", "at", "tags", "parts.k"):
        akin.count("rows", where={"$or": [{path: None}, {"lang": "en"}]})
    assert (akin.status()["memory"]["columns"] > 0) == (request.param > 1)
    return request.param


def assert_changes_nothing(akin, where, words):
    with pytest.raises(InvalidError, match=re.escape(words)):
        akin.delete("rows", where=where)
    with pytest.raises(InvalidError, match=re.escape(words)):
        akin.update("rows", where=where, set={"changed": 1})


def test_a_plain_mistake_is_refused_in_any_request(akin, copies):
    bounds = ["2024-31-01", "2024-13-45", "2024-02-30", "2024-0501", "1714000000", "昨天"]
    cases = [({"ts": {"$lt": bound}}, "ISO 8601") for bound in [*bounds, 1714000000, 1.7e9]]
    cases += [
        (where, "Qdrant's dialect")
        for where in (
            {"filter": {"must": [{"key": "lang", "match": {"value": "en"}}]}, "limit": 3},
            {"p": {"gte": 1}},
            {"p": {"range": {"gte": 1}}},
            {"lang": {"match": {"value": "en"}}},
            {"lang": {"in": ["en"]}},
            {"o": {"match": {"value": 1}}},
            {"parts": {"$elemMatch": {"k": {"gte": 1}}}},
            {"is_empty": {"key": "tags"}},
            {"has_id": [1]},
        )
    ]
    cases += [({"parts[].k": 1}, "brackets"), ({"parts[0].k": 1}, "brackets")]
    for mistake, words in cases:
        for where in (mistake, {"$nor": [mistake]}, {"lang": "none", "$not": mistake}):
            with pytest.raises(InvalidError, match=words):
                akin.count("rows", where=where)
            assert_changes_nothing(akin, where, words)
    assert akin.count("rows", where={"changed": None}) == 3 * copies


def test_a_negation_of_the_wrong_kind_may_count_but_not_change_rows(akin, copies):
    for where, words in [
        ({"p": {"$ne": "3"}}, "strings, but rows have numbers"),
        ({"p": {"$nin": ["3", "1.5"]}}, "strings, but rows have numbers"),
        ({"p": {"$not": {"$gt": "1"}}}, "strings, but rows have numbers"),
        ({"p": {"$not": {"$regex": "3"}}}, "strings, but rows have numbers"),
        ({"p": {"$ne": "2024-05-02"}}, "strings, but rows have numbers"),
        ({"ts": {"$ne": 1714000000}}, "numbers, but rows have strings"),
        ({"ok": {"$ne": "true"}}, "strings, but rows have booleans"),
        ({"ok": {"$ne": 1}}, "numbers, but rows have booleans"),
        ({"lang": {"$ne": True}}, "booleans, but rows have strings"),
        ({"lang": {"$ne": ["en", "de"]}}, "lists, but rows have strings"),
        ({"lang": {"$not": {"$size": 1}}}, "lists, but rows have strings"),
        ({"o": {"$not": {"$elemMatch": {"g": 1}}}}, "lists, but rows have objects"),
        ({"$nor": [{"o": True}]}, "booleans, but rows have objects"),
        ({"$nor": [{"parts.k": "1"}]}, "strings, but rows have numbers"),
    ]:
        assert akin.count("rows", where=where) == 3 * copies
        assert_changes_nothing(akin, where, words)
    mixed = {"at": {"$not": {"$gte": 1}}}
    assert akin.count("rows", where=mixed) == 2 * copies
    assert_changes_nothing(akin, mixed, "ISO 8601")
    assert_changes_nothing(akin, {"p": {"$nin": [None, "3"]}}, "rows have numbers")
    assert akin.count("rows", where={"changed": None}) == 3 * copies


def test_what_may_be_meant_still_changes_rows(akin, copies):
    for mark, (where, count) in enumerate(
        [
            ({"ts": {"$lt": "2024-05"}}, 1),
            ({"ts": {"$gt": "202", "$lt": "2024~"}}, 3),
            ({"p": {"$ne": None}}, 2),
            ({"p": {"$nin": [3, "3"]}}, 2),
            ({"$nor": [{"p": 3}, {"p": "3"}]}, 2),
            ({"$or": [{"ts": {"$lt": 1714000000}}, {"ts": {"$lt": "2024-05-01"}}]}, 1),
            ({"lang": "de", "at": {"$lt": 9}}, 0),
            ({"lang": "de", "p": {"$ne": 3}}, 1),
            ({"ok": {"$ne": True}}, 2),
            ({"tags": {"$ne": "a"}}, 3),
            ({"tags": {"$in": [None, []]}}, 3),
            ({"parts": {"$in": [None, []]}}, 2),
            ({"p": {"$eq": None, "$exists": True}}, 1),
            ({"parts.1": {"$exists": True}}, 1),
            ({"new": {"$ne": True}}, 3),
            ({"new[]": None}, 3),
            ({"p": {"$eq": {"gte": 1}}}, 0),
            ({"o": {"h": 1}}, 0),
        ]
    ):
        assert akin.count("rows", where=where) == count * copies
        akin.update("rows", where=where, set={"mark": mark})
        assert akin.count("rows", where={"mark": mark}) == count * copies


def test_rows_may_have_what_looks_like_another_dialect(akin, copies):
    row = {"p": {"gte": 1}, "filter": {"must": []}, "parts[]": {"k": 1}}
    akin.add("rows", np.ones((1, 9)), None, [row])
    for where in ({"p": {"gte": 1}}, {"filter": {"must": []}}, {"parts[].k": 1}):
        assert akin.count("rows", where=where) == 1
        assert akin.count("rows", where={"lang": "en"} | where) == 0
    assert akin.count("rows", where={"p": {"gte": 2}}) == 0
