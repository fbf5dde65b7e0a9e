"""The man pages, as a reader sees them, against what the programs say of themselves."""

import re
import shutil

import pytest

from tests.install.user import SOURCE

pytestmark = pytest.mark.skipif(not shutil.which("mandoc"), reason="mandoc is not installed")


def squeezed(text):
    return " ".join(text.split())


def rendered(user, page):
    user.run(f"mandoc -T lint -W warning {page}")
    return squeezed(re.sub(".\b", "", user.run(f"mandoc -T utf8 -O width=1000 {page}")))


def commands(user):
    return re.findall(r"^  ([a-z][a-z-]*)  +[A-Z]", user.run("akin help"), re.MULTILINE)


def test_akin_has_every_line_of_every_commands_help(user, prefix):
    page = rendered(user, prefix / "share/man/man1/akin.1")
    assert {"add", "search", "bench"} <= set(commands(user))
    for command in commands(user):
        usage, *lines = user.run(f"akin help {command}").splitlines()
        assert usage.removeprefix("Usage: ").removesuffix(" [OPTION]...") in page
        for line in lines:
            assert line.startswith("Options") or squeezed(line) in page


def test_akind_has_every_option(user, prefix):
    page = rendered(user, prefix / "share/man/man8/akind.8")
    lines = user.run("akind --help").split("\nSettings")[0].splitlines()[1:]
    assert any("--data-dir" in line for line in lines)
    for line in lines:
        assert squeezed(line) in page


def test_the_config_has_every_key_with_its_default(user, prefix):
    page = rendered(user, prefix / "share/man/man5/akind.conf.5")
    keys = user.run("akind --help").split("explains:")[1].split()
    assert "daemon.backend" in keys
    for section, key in (key.split(".") for key in keys):
        assert f" {key} = " in page.split("SETTINGS")[1].split(f" [{section}]", 1)[1]
    config = (SOURCE / "config/akind.conf").read_text()
    for line in config[config.index("\n[") :].splitlines():
        assert squeezed(line.removeprefix("#").replace("`", "")) in page


def test_the_examples_are_right_usage(user):
    """No daemon runs, so the examples fail; but wrong usage is found first, with its own status."""
    helps = user.run(
        "\n".join(f"akin help {command} | sed '1,/^Examples/d'" for command in commands(user))
    )
    examples = re.findall(r"\bakin (?!status --wait).*", helps)
    assert len(examples) > 30
    for example in examples:
        result = user.attempt(example)
        assert result.returncode == 1 and "akin.sock" in result.stderr, example
