"""Runs the examples of the README and of each page in docs/.

A new page needs nothing here. Its fenced blocks are run in order, in an empty folder, with akin
installed and a daemon running; reader.py says what each language does. If docs/NAME.md needs more,
such as files or a language of its own, write test_NAME: it prepares them, starts a daemon, and
calls reader.follow. `make test-install PYTEST='-k NAME'` runs one page.
"""

import json
import os
import re
import shlex
import shutil
import sqlite3
import sys
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from tests.docs.page import blocks, exchanges
from tests.docs.python import pip_install, printed_by_each
from tests.docs.reader import Reader
from tests.docs.wire import ask, check_exchange
from tests.install.user import BUILD, PAGES, SOURCE, make_command, write_program


@pytest.fixture
def reader(user):
    """Makes the working directory look like the source tree to the examples."""
    (user.home / "build").symlink_to(BUILD)
    (user.home / "include").symlink_to(SOURCE / "include")
    return Reader(user)


def jsonl(*rows):
    return "".join(json.dumps(row) + "\n" for row in rows)


def found(user, arguments):
    return [hit["id"] for hit in json.loads(user.run(f"akin search {arguments} --json"))["hits"]]


def check_goal(user, goal):
    """For goals that would run these tests again, or for minutes."""
    assert f"\n{goal}:" in user.attempt(f"{make_command()} -pq all").stdout, goal


def stand_in_for_the_model(user):
    stand_in = Path(__file__).parent / "sentence_transformers.py.in"
    shutil.copy(stand_in, user.home / stand_in.stem)
    user.env["PYTHONPATH"] = str(user.home)


def holds_in_order(text, quotation):
    """Whether the text has the quotation, in which `...` stands for anything."""
    parts = (re.escape(part.strip()) for part in quotation.split("..."))
    return re.search(".{0,200}".join(parts), text, re.DOTALL)


def test_readme(reader, user):
    def sh(block):
        if block.text.startswith("make "):
            for goal in re.findall(r"^make (\w+)", block.text, re.MULTILINE):
                check_goal(user, goal)
        elif block.text.startswith("pip install "):
            reader.interpreter = pip_install(user, block.text)
        else:
            reader.sh(block)

    reader.follow("README.md", sh=sh)
    assert found(user, "docs --vector 1,0,0") == ["cat", "katze", "car"]


def test_tutorial(reader, user):
    """The model is a stand-in and is not installed, so hits are compared only by their form."""
    stand_in_for_the_model(user)
    printed = None

    def sh(block):
        if "pip install " in block.text:  # The README's test installs the client.
            user.run(block.text.splitlines()[0].replace("-m venv", "-m venv --without-pip"))
        else:
            reader.sh(block)

    def python(block):
        nonlocal printed
        printed = printed or printed_by_each(user, "docs/tutorial.md")
        reader.printed = next(printed)

    def form(text):
        return re.sub(r"\d{3,}", "N", re.sub(r"(?m)^-?\d\.\d\d [\w-]+: .+$", "hit", text))

    def text(block):
        assert form(reader.printed) == form(block.text)

    reader.follow("docs/tutorial.md", sh=sh, python=python, text=text)
    assert user.run("akin list --json") == ""


def test_recipes(reader, user):
    """The model is a stand-in. Of the container, only the commands inside it are run."""
    stand_in_for_the_model(user)
    user.start_daemon()
    printed = printed_by_each(user, "docs/recipes.md")

    def python(block):
        reader.printed = next(printed)

    def dockerfile(block):
        check_goal(user, re.search(r"make -C /src (\w+)", block.text)[1])
        command = shlex.join(json.loads(re.search("(?m)^CMD (.*)", block.text)[1]))
        user.run(command.replace(" /", f" {user.home}/") + " --backend cpu &")

    def sh(block):
        client = re.search("(?m)^docker run --rm -v [^:]+:(\\S+) akin (.*)", block.text)
        user.run(f"AKIN_SOCKET={user.home}{client[1]}/akin.sock {client[2]}")

    reader.follow("docs/recipes.md", python=python, dockerfile=dockerfile, sh=sh)


def test_troubleshooting(reader, user):
    """A command that shows a message must fail with it. The tables' messages must be akin's."""
    user.start_daemon()

    def console(block):
        for command, expected in exchanges(block.text):
            result = user.attempt(command)
            if expected.startswith(("akin: ", "...")):
                assert result.returncode == 1, result
                assert holds_in_order(result.stderr, expected), result
            else:
                assert (result.returncode, result.stdout) == (0, expected), result

    reader.follow("docs/troubleshooting.md", console=console)

    parts = "client", "daemon", "protocol"
    files = [file for part in parts for file in SOURCE.glob(f"{part}/**/*.c")]
    source = re.sub(r'"\s+"', "", "".join(file.read_text() for file in files))
    page = (SOURCE / "docs/troubleshooting.md").read_text()
    messages = re.findall(r"(?m)^\| `([^`]+)` \|", page)
    assert messages
    assert [message for message in messages if not holds_in_order(source, message)] == []


def test_install(newcomer):
    make = newcomer.run("command -v make").strip()
    write_program(newcomer.home / "tools/make", f'exec {make_command(make)} "$@"')
    newcomer.add_to_path(newcomer.home / "tools")
    Reader(newcomer).follow("docs/install.md")
    assert newcomer.run("pkg-config --variable prefix akin") == f"{newcomer.home}/.local\n"


def test_library(reader, user):
    harness = (Path(__file__).parent / "fragments.c.in").read_text()

    def c(block):
        nonlocal harness
        if "int main(" in block.text:
            return reader.c(block)
        assert f"@{block.heading}@" in harness
        harness = harness.replace(f"@{block.heading}@", block.text)

    def sh(block):
        for line in block.text.splitlines():
            reader.printed = user.run(line)
            assert user.run("./example") == blocks("docs/library.md")[2].text

    user.start_daemon()
    reader.follow("docs/library.md", c=c, sh=sh)
    (user.home / "fragments.c").write_text(harness)
    user.run("printf '[1, 0]\\n[0, 1]\\n[2, 0]\\n' | akin add docs -")
    printed = user.run("cc -Wall -Werror fragments.c $(pkg-config --cflags --libs akin) && ./a.out")
    assert printed == "3 rows\n0 and 2: 1\n2 values from 0.894\nnearest: 0\nnearest: 1\n"


def test_python(reader, user):
    table = pa.table({"embedding": [[1.0, 0], [0, 1]], "sku": ["007", "8"], "price": [3, 4]})
    pq.write_table(table, user.home / "products.parquet")
    (user.home / "client").symlink_to(SOURCE / "client")
    stand_in_for_the_model(user)
    user.add_to_path(Path(sys.executable).parent)
    user.start_daemon()
    printed = printed_by_each(user, "docs/python.md")

    def python(block):
        reader.printed = next(printed)

    def sh(block):
        if block.text.startswith("pip install "):  # The README's test runs this command.
            assert any(b.text.startswith(block.text.strip()) for b in blocks("README.md"))
        else:
            reader.sh(block)

    reader.follow("docs/python.md", python=python, sh=sh)
    assert re.fullmatch(r"\d{3,} paragraphs\n\nHow .*\n(  0\.\d\d .+\n){2}", reader.printed)
    assert found(user, "products --vector 1,0") == ["007", "8"]
    assert (user.home / "my-vectors/notes.akin").exists()


def test_cluster(reader, user):
    user.add_to_path(Path(sys.executable).parent)
    for card in "01":
        user.run(f"akind --backend cpu --socket akin-{card}.sock --data-dir {card} &")
        user.run(f"akin status --socket akin-{card}.sock --wait 60")

    def sh(block):
        local = "--no-dashboard"
        script = block.text.replace("/run/akin", str(user.home))
        script = script.replace("dask scheduler", f"dask scheduler {local} --port 0")
        user.run(script.replace("dask worker", f"dask worker {local} --no-nanny"))

    reader.follow("docs/cluster.md", sh=sh)


def test_filters(reader, user):
    passing = {"vector": [1], "lang": "en", "year": 2020, "tags": ["cpu", "gpu"]}
    chosen = {"title": "Exact search", "parts": [{"kind": "gpu", "count": 2}], "scores": [1, 4]}
    changes = [
        {"date": "2024/05/01"} | chosen,
        {"tags": [], "author": {"name": "Ada"}, "date": ""} | chosen,
        {"lang": "de", "date": "2024-05-01"},
        {"year": 2025} | chosen | {"title": "An exact search", "scores": [1, 9]},
        {"tags": []},
    ]
    (user.home / "rows.jsonl").write_text(jsonl(*(passing | change for change in changes)))
    user.start_daemon()
    user.run("akin add docs rows.jsonl")

    def where(block):
        assert found(user, f"docs --vector 1 --where {shlex.quote(block.text)}") == [0, 1]

    reader.follow("docs/filters.md", json=where)


def test_service(reader, user):
    def ini(block):
        # The daemon looks names up, so the page's are replaced by one that every host has.
        with open(user.home / ".config/akin/akind.conf", "a") as config:
            config.write(re.sub("ingest|admins", "daemon", block.text))

    reader.follow("docs/service.md", ini=ini)
    user.start_daemon()
    assert "only read" in user.attempt("akin create docs --dim 1").stderr


def test_storage(reader, user):
    user.start_daemon()
    user.run(
        "echo [1] | akin add docs -; akin create clips --field image:512 --field text:768:dot:f16"
    )
    user.add_model("blend")
    hinted = {"name": "hinted", "fields": [{"name": "a", "dim": 1}], "host_rows": True}
    ask(user.env["AKIN_SOCKET"], {"id": 1, "op": "create"} | hinted)

    def columns(database):
        tables = database.execute("SELECT name FROM sqlite_master WHERE type = 'table'").fetchall()
        return {t: [c[1:3] for c in database.execute(f"PRAGMA table_info({t})")] for (t,) in tables}

    described = sqlite3.connect(":memory:")
    files = {
        "Format 3": "backups/monday/docs.akin",
        "Fields and models": "backups/monday/clips.akin",
        "Hints": ".local/share/akin/hinted.akin",
        "Older formats": Path(__file__).parents[1] / "stored/format-2/clips.akin",
    }

    def sql(block):
        described.executescript(block.text)
        stored = sqlite3.connect(f"file:{user.home / files[block.heading]}?immutable=1", uri=True)
        expected = columns(described)
        if block.heading == "Hints":  # The one file here that is no backup.
            expected["collection"].append(("commits", "INTEGER"))
        if block.heading == "Older formats":
            del expected["runs"], expected["hints"]
        assert expected == columns(stored)

    reader.follow("docs/storage.md", sql=sql)
    assert user.run("cd backups/some; ls *.akin").split() == ["docs.akin", "model@blend.akin"]


def test_protocol(reader, user):
    user.start_daemon()
    rows = [{"vector": [1], "author": name} for name in ("Ada", None)]
    (user.home / "rows.jsonl").write_text(jsonl(*rows))
    user.run("akin add docs rows.jsonl")
    reader.follow("docs/protocol.md", plain=lambda block: check_exchange(user, block))


def test_cli(reader, user):
    np.save(user.home / "manual.npy", np.float32([[1, 0], [0, 1]]))
    (user.home / "manual.jsonl").write_text(
        jsonl(*({"id": id, "doc": "manual", "lang": "en"} for id in "ac"))
    )
    user.start_daemon()

    def synopses(block):
        for command, synopsis in re.findall(r"^akin ([\w-]+)(.*)", block.text, re.MULTILINE):
            help = user.run(f"akin help {command}")
            for option in re.findall(r"(?<![\w-])-[\w-]+", synopsis):
                assert re.search(f"^  (-., )?{option}[ ,]", help, re.MULTILINE), (command, option)

    def query(block):
        (user.home / "query.jsonl").write_text(block.text)
        assert found(user, "docs query.jsonl") == ["c"]

    reader.follow("docs/cli.md", plain=synopses, json=query)


def test_modules(reader, user):
    """Running a module takes a GPU, so without one those examples must get as far as saying so."""
    example = SOURCE / "examples/modules"
    if not shutil.which("nvcc") and not Path("/usr/local/cuda/bin/nvcc").exists():
        pytest.skip("there is no nvcc")
    shutil.copytree(example, user.home, dirs_exist_ok=True)

    def quoted(file):
        def check(block):
            assert block.text in (example / file).read_text()

        return check

    def on_a_gpu(command):
        result = user.attempt(command)
        assert result.returncode == 0 or "rms_norm is a module, which needs a GPU" in result.stderr

    def python(block):
        (user.home / "example.py").write_text(block.text)
        on_a_gpu(f"'{sys.executable}' example.py")

    def sh(block):
        if block.text.startswith(("compute-sanitizer ", "ncu ")):
            user.run(re.sub(r"^.*? akind ", "akind ", block.text.strip()) + " --help")
        elif block.text.startswith("make "):
            reader.sh(block)
        else:
            on_a_gpu(block.text)

    handlers = {"ini": quoted("rms_norm.kernel"), "cuda": quoted("rms_norm.cu")}
    reader.follow("docs/modules.md", python=python, sh=sh, **handlers)


def test_architecture(reader):
    def tree(block):
        for folder in re.findall(r"^(\w+)/", block.text, re.MULTILINE):
            assert (SOURCE / folder).is_dir()

    reader.follow("docs/architecture.md", plain=tree)


def test_performance(reader, user):
    """Its benchmarks take minutes, and most a GPU. They must exist, and know their options."""
    sources = "".join(
        p.read_text() for p in SOURCE.glob("tests/bench/**/*") if p.suffix in (".py", ".c", ".mk")
    )

    def sh(block):
        for command in re.split(r"\n|&&", re.sub("#.*", "", block.text)):
            program, *arguments = shlex.split(command) or ["make"]
            if program == "make":
                for goal in filter(re.compile("[a-z][a-z-]*").fullmatch, arguments):
                    check_goal(user, goal)
            elif program.startswith("tests/"):
                assert os.access(SOURCE / program, os.X_OK), program
            if program.startswith(("make", "tests/", "build/akin-")):
                assert all(flag in sources for flag in re.findall(r"--[\w-]+", command)), command

    reader.follow("docs/performance.md", sh=sh)


OTHER_PAGES = [p for p in PAGES if f"test_{p.stem.lower()}" not in globals()]


@pytest.mark.parametrize("page", OTHER_PAGES, ids=lambda page: page.stem)
def test_a_page_that_needs_only_a_daemon(reader, user, page):
    user.start_daemon()
    reader.follow(page)
