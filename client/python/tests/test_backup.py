import asyncio

import numpy as np
import pytest

import akin_client
from akin_client import ExistsError, NotFoundError, aio


def test_a_daemon_loads_a_backup(akin, rng, folder):
    vectors = rng.normal(size=(20_000, 128)).astype(np.float32)
    attributes = [{"n": n} for n in range(len(vectors))]
    akin.add("rows", vectors, attributes=attributes)
    akin.create("empty", 3)

    async def back_up():
        async with await aio.connect(akin.socket) as client:
            return await client.backup("empty", folder / "empty.akin")

    assert akin.backup("rows", folder / "rows.akin") == len(vectors)
    assert asyncio.run(back_up()) == 0
    with akin_client.start(folder, backend="cpu") as restored:
        rows = restored.export("rows")
        assert np.array_equal(rows.vectors, vectors) and rows.attributes == attributes
        assert restored.info("empty").dim == 3


def test_a_failed_backup_leaves_the_folder_as_it_was(akin, folder):
    akin.add("rows", [1, 2])
    older = folder / "rows.akin"
    older.write_text("older")
    with pytest.raises(ExistsError, match="a new file"):
        akin.backup("rows", older)
    with pytest.raises(NotFoundError):
        akin.backup("typo", folder / "typo.akin")
    assert list(folder.iterdir()) == [older] and older.read_text() == "older"
