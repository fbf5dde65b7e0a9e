import itertools
import json
import os
import signal
import threading
import time
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

import akin_client
from akin_client import AkinError, ExistsError, InvalidError, NotFoundError


def fill(akin, name, mark, commits=3, **options):
    """Each commit adds a row whose one value tells the collection."""
    for _ in range(commits):
        akin.add(name, [[mark]], metric="dot", **options)


def contents(akin):
    assert not akin.status()["unserved"]
    return {c.name: akin.export(c.name).vectors[:, 0].tolist() for c in akin.collections()}


def kill(akin):
    os.kill(akin.status()["pid"], signal.SIGKILL)


@pytest.mark.parametrize("how", ["replace", "swap"])
@pytest.mark.parametrize("ephemeral", ["", "a", "b", "ab"])
def test_a_rename_survives_a_kill(folder, how, ephemeral):
    with akin_client.start(folder, backend="cpu") as akin:
        fill(akin, "a", 1, 2, ephemeral="a" in ephemeral)
        fill(akin, "b", 2, 5, ephemeral="b" in ephemeral)
        akin.rename("a", "first")
        akin.rename("first", "b", **{how: True})
        expected = {"b": [1, 1], "first": [2] * 5} if how == "swap" else {"b": [1, 1]}
        assert contents(akin) == expected
        for name, rows in expected.items():
            akin.add(name, [[9]])
            rows.append(9)
        stored = {c.name: expected[c.name] for c in akin.collections() if not c.ephemeral}
        assert ("b" in stored) == ("a" not in ephemeral)
        kill(akin)
    assert {file.stem for file in folder.iterdir()} == {"lock", *stored}
    with akin_client.start(folder, backend="cpu") as akin:
        assert contents(akin) == stored


def test_a_lost_log_is_noticed_after_a_rename(folder):
    with akin_client.start(folder, backend="cpu") as akin:
        fill(akin, "a", 1)
        akin.rename("a", "b")
        fill(akin, "b", 1, 2)
        kill(akin)
    (folder / "b.akin-wal").unlink()
    with akin_client.start(folder, backend="cpu") as akin:
        with pytest.raises(akin_client.DamagedError, match="2 of its 5 commits"):
            akin.rename("b", "c")


def test_a_refused_rename_changes_nothing(folder):
    with akin_client.start(folder, backend="cpu") as akin:
        fill(akin, "a", 1)
        fill(akin, "b", 2)
        (folder / "stray.akin").write_text("put here meanwhile")
        for error, name, to, options in [
            (ExistsError, "a", "b", {}),
            (NotFoundError, "x", "b", {"replace": True}),
            (NotFoundError, "a", "x", {"swap": True}),
            (InvalidError, "a", "a", {"replace": True}),
            (InvalidError, "a", "../x", {}),
            (InvalidError, "a", "model@x", {}),
            (InvalidError, "a", "b", {"replace": True, "swap": True}),
            (akin_client.StorageError, "a", "stray", {"replace": True}),
        ]:
            with pytest.raises(error):
                akin.rename(name, to, **options)
        (folder / "stray.akin").unlink()
        with akin.write("new", dim=1), pytest.raises(ExistsError, match="being created"):
            akin.rename("a", "new", replace=True)
        fill(akin, "a", 1, 1)
        kill(akin)
    with akin_client.start(folder, backend="cpu") as akin:
        assert contents(akin) == {"a": [1] * 4, "b": [2] * 3, "new": []}


def test_an_open_write_stays_with_its_collection(akin):
    fill(akin, "a", 1, 1)
    fill(akin, "b", 2, 1)
    with akin.write("a") as write:
        write.add([[3]])
        akin.rename("a", "b", swap=True)
        write.add([[4]])
    assert contents(akin) == {"a": [2], "b": [1, 3, 4]}
    with pytest.raises(AkinError, match="replaced") as raised, akin.write("b") as write:
        write.add([[5]])
        akin.rename("a", "b", replace=True)
    assert raised.value.retryable and contents(akin) == {"b": [2]}


def test_running_clients_never_miss_the_name(folder):
    stop, ids, written = threading.Event(), itertools.count(10, 2), set()

    def read():
        while not stop.is_set():
            assert akin.search("live", [1], k=1)[0].scores[0] in (1, 2)

    def write():
        while not stop.is_set():
            first = next(ids)
            akin.add("live", [[0], [0]], [first, first + 1], create=False)
            written.update([first, first + 1])

    def swap(names):
        for _ in range(25):
            akin.rename(*names, swap=True)

    with akin_client.start(folder, backend="cpu") as akin, ThreadPoolExecutor(6) as pool:
        fill(akin, "live", 1, 1)
        fill(akin, "other", 2, 1)
        clients = [pool.submit(work) for work in (read, read, write, write)]
        try:
            list(pool.map(swap, [("live", "other"), ("other", "live")]))
        finally:
            stop.set()
        for client in clients:
            client.result()
        kill(akin)
    with akin_client.start(folder, backend="cpu") as akin:
        assert contents(akin)["live"][0] == 1
        live, other = (set(akin.export(name).ids) - {0} for name in ("live", "other"))
        assert written and live | other == written and not live & other
        assert live == {id ^ 1 for id in live}


def test_renames_drops_and_creations_may_race(folder):
    def churn(seed):
        rng = np.random.default_rng(seed)
        for _ in range(60):
            name, to = map(str, rng.choice(list("abc"), 2, replace=False))
            try:
                if (choice := rng.integers(6)) < 3:
                    akin.rename(name, to, replace=bool(choice == 1), swap=bool(choice == 2))
                elif choice == 3:
                    akin.drop(name)
                else:
                    akin.add(name, [[seed]], metric="dot")
            except AkinError as error:
                assert error.code in ("not_found", "exists", "cancelled"), error

    with akin_client.start(folder, backend="cpu") as akin, ThreadPoolExecutor(6) as pool:
        list(pool.map(churn, range(6)))
        expected = contents(akin)
        kill(akin)
    with akin_client.start(folder, backend="cpu") as akin:
        assert contents(akin) == expected


def test_a_kill_during_renames_leaves_a_state_before_or_after(folder, rng):
    def churn(akin, states):
        """Before each step, note the state that it leads to."""
        with pytest.raises(AkinError):
            while True:
                now = states[-1]
                name, to = next(iter(now)), "abc"[rng.integers(3)]
                swaps = to in now and rng.random() < 0.7
                if name == to or len(now) < 2:
                    states.append(now | {to: [*now.get(to, []), len(states)]})
                    akin.add(to, [[len(states) - 1]], metric="dot")
                    continue
                rest = {key: rows for key, rows in now.items() if key not in (name, to)}
                states.append(rest | {to: now[name]} | ({name: now[to]} if swaps else {}))
                akin.rename(name, to, swap=swaps, replace=not swaps)

    with akin_client.start(folder, backend="cpu") as akin:
        fill(akin, "a", 1)
        states = [contents(akin)]
    for _ in range(15):
        with akin_client.start(folder, backend="cpu") as akin, ThreadPoolExecutor(1) as pool:
            assert contents(akin) in states[-2:]
            states = [contents(akin)]
            running = pool.submit(churn, akin, states)
            time.sleep(rng.random() / 10)
            kill(akin)
            running.result()


def test_the_command_renames(akin, command):
    fill(akin, "a", 1, 1)
    fill(akin, "b", 2, 1)
    assert "--replace" in command(akin, "rename", "a", "b", status=1)
    command(akin, "rename", "a", "b", "--swap", "--replace", status=2)
    assert "Swapped" in command(akin, "rename", "a", "b", "--swap")
    said = command(akin, "rename", "a", "c", "--json")
    assert json.loads(said) == {"name": "c", "renamed_from": "a"}
    assert contents(akin) == {"b": [1], "c": [2]}
    command(akin, "rename", "c", "b", "--replace")
    assert contents(akin) == {"b": [2]}
