import contextlib
import fcntl
import json
import os
import shutil
import signal
import sqlite3
import subprocess
import time
from pathlib import Path

import numpy as np
import pytest

import akin_client
from akin_client import AkinError, DamagedError, ExistsError, InvalidError, NotFoundError, _backups
from oracle import assert_best, whole_numbers

STORED = Path(__file__).resolve().parents[3] / "tests/stored"


@pytest.fixture
def own(folder):
    with akin_client.start(folder / "data", backend="cpu") as client:
        yield client
        wait_until(lambda: not list(folder.glob("data/.restore-*")))


@pytest.fixture(params=["python", "command"])
def restore(request, command):
    """Restore by either way, and return the rows by name or the message of a failure."""

    def by_python(akin, source, *names, fails=False, **options):
        if not fails:
            return akin.restore(source, names or None, **options)
        with pytest.raises(AkinError) as raised:
            akin.restore(source, names or None, **options)
        return str(raised.value)

    def by_command(akin, source, *names, fails=False, to=None, replace=False):
        options = ["--replace"] * replace + (["--as", to] if to else [])
        said = command(akin, "restore", source, *names, *options, "--json", status=int(fails))
        if fails:
            return said
        return {line["name"]: line["rows"] for line in map(json.loads, said.splitlines())}

    return by_python if request.param == "python" else by_command


def wait_until(condition):
    for _ in range(6000):
        if condition():
            return
        time.sleep(0.01)
    pytest.fail("it never happened")


def state_of(akin):
    state = {}
    for about in akin.collections():
        rows = akin.export(about.name)
        fields = rows.vectors if about.fields else {"": rows.vectors}
        values = {name: vectors.tobytes() for name, vectors in fields.items()}
        present = {name: list(flags) for name, flags in (rows.present or {}).items()}
        form = about.dim, about.metric, about.type, about.fields, about.host_rows, about.ids
        state[about.name] = form, about.next_id, list(rows.ids), rows.attributes, values, present
    for model in akin.models():
        inputs = [np.ones((1, dim)) for dim in model.dims]
        state["model@" + model.name] = akin.fuse(model.name, inputs).tobytes()
    return state


def test_a_restore_keeps_everything(own, folder, rng, restore):
    vectors = whole_numbers(rng, 9000, 96)
    ids = rng.permutation(len(vectors))
    own.add("rows", vectors, ids, [{"n": n} for n in range(len(ids))], host_rows=True)
    own.add("rows", vectors[:1], [10**6])
    own.delete("rows", [10**6])
    own.add("clips", {"a": [[1], [2]], "b": [[3, 4]] * 2}, ["y", "x"], present={"b": [1, 0]})
    own.create("empty", 3, metric="l2", type="i8")
    own.add_model("blend", np.eye(2), [rng.random((3, 2)), rng.random((1, 2))])
    expected = state_of(own)
    own.create("passing", 1, ephemeral=True)
    counts = {"rows": 9000, "clips": 2, "empty": 0, "model@blend": 2}
    assert own.backup_all(folder / "backup") == counts
    with akin_client.start(folder / "other", backend="cpu") as akin:
        assert restore(akin, folder / "backup") == counts
        assert state_of(akin) == expected
        assert restore(akin, folder / "backup", "model@blend", to="m") == {"model@m": 2}
        akin.drop_model("m")
        akin.add("rows", vectors[:2])
        assert restore(akin, folder / "backup/rows.akin", replace=True) == {"rows": 9000}
        assert akin.add("rows", vectors[:1]).first_id == 10**6 + 1
        expected = state_of(akin)
        os.kill(akin.status()["pid"], signal.SIGKILL)
    with akin_client.start(folder / "other", backend="cpu") as akin:
        assert state_of(akin) == expected


def test_a_restored_collection_is_searched_exactly(own, folder, rng):
    vectors = whole_numbers(rng, 3000, 32)[rng.integers(0, 1000, 3000)]
    own.add("rows", vectors)
    own.backup("rows", folder / "saved")
    assert own.restore(folder / "saved", to="copy") == {"copy": 3000}
    assert_best(own.search("copy", vectors[:5], k=20), vectors[:5], vectors, 20)


@pytest.mark.parametrize("format", sorted(path.name for path in STORED.iterdir()))
def test_each_format_restores_as_it_loads(own, folder, restore, format):
    for copy in ("loaded", "backup"):
        shutil.copytree(STORED / format, folder / copy)
    with akin_client.start(folder / "loaded", backend="cpu") as akin:
        expected = state_of(akin)
    assert expected and restore(own, folder / "backup").keys() == expected.keys()
    assert state_of(own) == expected
    for file in (folder / "backup").iterdir():
        assert file.read_bytes() == (STORED / format / file.name).read_bytes()


def test_a_taken_name_is_refused_and_the_rest_restored(own, folder, restore):
    own.add("a", [1])
    own.add("b", [2])
    own.backup_all(folder / "backup")
    own.add("a", [3])
    own.drop("b")
    assert "--replace" in restore(own, folder / "backup", fails=True)
    assert (own.count("a"), own.count("b")) == (2, 1)
    assert "model@" in restore(own, folder / "backup", "typo", fails=True)
    assert "2 " in restore(own, folder / "backup", to="c", fails=True)
    assert "no model" in restore(own, folder / "backup", "a", to="model@a", fails=True)
    assert "using the folder" in restore(own, folder / "data", "a", to="c", fails=True)
    assert "no backup" in restore(own, folder, fails=True)
    (folder / "backup/unfinished-backup").touch()
    assert "interrupted" in restore(own, folder / "backup", replace=True, fails=True)
    assert restore(own, folder / "backup", "a", to="c") == {"c": 1}
    assert sorted(state_of(own)) == ["a", "b", "c"]


def by_sql(script):
    def spoil(file):
        with contextlib.closing(sqlite3.connect(file)) as database:
            database.executescript(script)

    return spoil


def flip_a_bit(file):
    data = bytearray(file.read_bytes())
    data[data.index(b"needle")] ^= 1
    file.write_bytes(data)


@pytest.mark.parametrize(
    ("spoil", "cause"),
    [
        (flip_a_bit, "checksum"),
        (lambda file: file.write_bytes(b""), "empty"),
        (lambda file: file.write_text("id,vector\n" * 999), "not a database"),
        (lambda file: os.truncate(file, file.stat().st_size // 2), "damaged"),
        (lambda file: file.with_suffix(".akin-wal").write_text("x" * 99), "another file"),
        (by_sql("DELETE FROM runs WHERE first > 0"), "of its 300 rows"),
        (by_sql("UPDATE collection SET next_id = 0"), "checksum"),
        (by_sql("PRAGMA user_version = 99"), "newer format"),
        (by_sql("ALTER TABLE collection ADD x AS (zeroblob(999999999))"), "as akin writes"),
        (by_sql("CREATE VIEW hints AS SELECT 'host_rows' AS name"), "as akin writes"),
        (
            by_sql(
                "ALTER TABLE runs RENAME TO old; CREATE TABLE runs (first INTEGER, rows BLOB);"
                "INSERT INTO runs SELECT * FROM old; DROP TABLE old"
            ),
            "as akin writes",
        ),
    ],
)
def test_a_damaged_backup_changes_nothing(own, folder, restore, spoil, cause):
    own.add("rows", np.ones((300, 64)), attributes=[{"t": "needle"}] * 300)
    own.backup("rows", folder / "rows.akin")
    own.delete("rows", [0])
    before = state_of(own)
    spoil(folder / "rows.akin")
    message = restore(own, folder, replace=True, fails=True)
    assert cause in message and ".restore-" not in message
    assert state_of(own) == before


def test_a_copied_data_folder_brings_its_log_and_its_count(own, folder, restore):
    for n in range(4):
        own.add("rows", [n + 1])
    shutil.copytree(folder / "data", folder / "copy")
    assert restore(own, folder / "copy", to="whole") == {"whole": 4}
    (folder / "copy/rows.akin-wal").unlink()
    assert "3 of its 4 commits" in restore(own, folder / "copy", to="part", fails=True)


@pytest.mark.parametrize("is_served", [False, True])
def test_a_restore_replaces_a_collection_that_lost_its_files(folder, is_served):
    with akin_client.start(folder / "data", backend="cpu") as akin:
        for n in range(3):
            akin.add("rows", [n + 1])
        akin.backup_all(folder / "backup")
        if is_served:
            (folder / "data/rows.akin").unlink()
            assert akin.restore(folder / "backup", replace=True) == {"rows": 3}
    if not is_served:
        (folder / "data/rows.akin").write_text("overwritten")
        with akin_client.start(folder / "data", backend="cpu") as akin:
            with pytest.raises(DamagedError, match="not served: rows"):
                akin.backup_all(folder / "second")
            with pytest.raises(ExistsError, match="not served"):
                akin.restore(folder / "backup")
            assert akin.restore(folder / "backup", replace=True) == {"rows": 3}
            assert not akin.status()["unserved"]
    with akin_client.start(folder / "data", backend="cpu") as akin:
        assert akin.add("rows", [4]).rows == 4


@pytest.mark.parametrize(
    "settings",
    [{"memory.attributes": "4MiB"}, {"limits.collections": 1}],
)
def test_a_restore_keeps_to_the_limits(own, folder, settings):
    own.add("rows", np.ones((5000, 2)), attributes=[{"t": "x" * 1000}] * 5000)
    own.backup_all(folder / "backup")
    with akin_client.start(folder / "small", backend="cpu", settings=settings) as akin:
        akin.add("first", [1])
        with pytest.raises(AkinError, match=next(iter(settings))):
            akin.restore(folder / "backup")
        assert list(state_of(akin)) == ["first"]
        assert {file.stem for file in (folder / "small").iterdir()} == {"first", "lock"}


def test_an_interrupted_restore_leaves_nothing(own, folder, monkeypatch):
    own.add("rows", np.ones((3000, 256), np.float32))
    own.backup("rows", folder / "rows.akin")
    real_parts = _backups._parts

    def interrupt_by(action):
        def parts(*arguments):
            rest = real_parts(*arguments)
            yield next(rest)
            assert list(folder.glob("data/.restore-*")) and len(own.collections()) == 1
            action()
            yield from rest

        monkeypatch.setattr(_backups, "_parts", parts)

    interrupt_by(lambda: 1 / 0)
    with pytest.raises(ZeroDivisionError):
        own.restore(folder, to="copy")
    wait_until(lambda: not list(folder.glob("data/.restore-*")))
    interrupt_by(lambda: own.add("copy", [1]))
    with pytest.raises(ExistsError):
        own.restore(folder, to="copy")
    own.drop("copy")
    interrupt_by(lambda: os.kill(own.status()["pid"], signal.SIGKILL))
    with pytest.raises(akin_client.UnavailableError):
        own.restore(folder, to="copy")
    own.close()
    with akin_client.start(folder / "data", backend="cpu") as akin:
        assert list(state_of(akin)) == ["rows"]


def test_a_folder_backup_is_refused_as_the_commands_is(own, folder):
    own.add("rows", [1])
    with pytest.raises(NotFoundError):
        own.backup_all(folder / "typo", ["rows", "typo"])
    assert (folder / "typo/unfinished-backup").exists()
    with pytest.raises(ExistsError, match="a new folder"):
        own.backup_all(folder / "typo")
    with pytest.raises(akin_client.StorageError, match="using the folder"):
        own.backup_all(folder / "data")
    with pytest.raises(InvalidError):
        own.backup_all(folder / "other", "../rows")


@pytest.fixture(params=["python", "command"])
def back_up_around(request, own, folder, monkeypatch):
    """Back up, and make a change once "a" has been copied. Return whether that succeeds."""

    def by_python(change, names):
        real_copy, changes = _backups._copy, [change]

        async def copy(*arguments):
            rows = await real_copy(*arguments)
            while changes:
                changes.pop()()
            return rows

        monkeypatch.setattr(_backups, "_copy", copy)
        with contextlib.suppress(NotFoundError):
            return bool(own.backup_all(folder / "backup", names or None))
        return False

    def by_command(change, names):
        """The command's first report waits in a full pipe until the change has been made."""
        reader, writer = os.pipe()
        os.write(writer, bytes(fcntl.fcntl(writer, fcntl.F_GETPIPE_SZ)))
        line = ["akin", "--socket", own.socket, "backup", folder / "backup", *names]
        with subprocess.Popen(line, stderr=writer) as running, open(reader, "rb") as said:
            os.close(writer)
            wait_until((folder / "backup/a.akin").exists)
            change()
            said.read()
        return running.returncode == 0

    return by_python if request.param == "python" else by_command


@pytest.mark.parametrize(
    ("names", "renames", "expected"),
    [
        ("", ["b d"], {"a": 1, "c": 3, "d": 2}),
        ("", ["a d"], {"a": 1, "b": 2, "c": 3}),
        ("", ["a b swap"], {"a": 2, "b": 1, "c": 3}),
        ("", ["a b swap", "a b swap"], {"a": 1, "b": 2, "c": 3}),
        ("", ["a d", "b a", "d b"], {"a": 2, "b": 1, "c": 3}),
        ("", ["a c replace"], {"b": 2, "c": 1}),
        ("", ["c a replace"], {"a": 3, "b": 2}),
        ("", ["b"], {"a": 1, "c": 3}),
        ("ab", ["c d"], {"a": 1, "b": 2}),
        ("ab", ["a d", "b c swap"], {"a": 1, "b": 3}),
        ("ab", ["a b swap"], {"a": 2, "b": 1}),
        ("ab", ["b d"], None),
    ],
)
def test_a_backup_copes_with_renames(own, folder, back_up_around, names, renames, expected):
    def change():
        for name, *rest in map(str.split, renames):
            if rest:
                own.rename(name, rest[0], **dict.fromkeys(rest[1:], True))
            else:
                own.drop(name)

    for id, name in enumerate("abc", 1):
        own.add(name, [1], id)
    assert back_up_around(change, list(names)) == bool(expected)
    assert (folder / "backup/unfinished-backup").exists() != bool(expected)
    if expected:
        restored = own.restore(folder / "backup", replace=True)
        assert {name: own.export(name).ids[0] for name in restored} == expected


def test_a_backup_that_gives_up_has_no_collection_twice(own, folder, monkeypatch):
    own.add("a", [1])
    own.add("b", [2])
    real_copy = _backups._copy

    async def copy(link, name, *rest):
        if name == "b":
            own.rename("a", "b", swap=True)
        return await real_copy(link, name, *rest)

    monkeypatch.setattr(_backups, "_copy", copy)
    with pytest.raises(akin_client.CancelledError, match="renamed"):
        own.backup_all(folder / "backup")
    assert (folder / "backup/unfinished-backup").exists()
    assert not (folder / "backup/b.akin").exists()


@pytest.mark.parametrize("name", ["0", "1", "0.1"])
def test_a_restore_may_take_the_name_of_its_own_temporary_file(own, folder, name):
    own.add("rows", [1], "a")
    own.backup("rows", folder / "rows.akin")
    assert own.restore(folder / "rows.akin", to=name) == {name: 1}
    own.add(name, [2], "b")
    assert own.export(name).ids.tolist() == ["a", "b"]
