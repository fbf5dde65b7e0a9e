"""Completion, by typing into a real interactive bash."""

import re
import subprocess

import pytest


@pytest.fixture
def offered(user, prefix):
    def complete(*lines):
        # Meta-* inserts all that is offered. The line then becomes the arguments of an echo.
        keys = "".join(f"{line}\x1b*\x01echo \n" for line in lines)
        script = prefix / "share/bash-completion/completions/akin"
        shell = subprocess.run(
            ["bash", "--norc", "--noprofile", "-i"],
            input=f"set -u; source {script}\n{keys}",
            cwd=user.home / "files",
            env=user.env | {"INPUTRC": "/dev/null", "TERM": "dumb"},
            capture_output=True,
            text=True,
            start_new_session=True,
            timeout=60,
        )
        assert not re.search(r"bash: (?!cannot set terminal|no job control)", shell.stderr)
        return shell.stdout.splitlines()

    (user.home / "files/folder").mkdir(parents=True)
    (user.home / "files/rows.npy").touch()
    return complete


def check(offered, cases):
    assert dict(zip(cases, offered(*cases), strict=True)) == cases


def test_commands_options_and_values(offered):
    cases = {
        "akin se": "akin search",
        "akin --json --timeout 3 de": "akin --json --timeout 3 dedupe delete",
        "akin help ho": "akin help hopfield",
        "akin --v": "akin --version",
        "akin dedupe x --cl": "akin dedupe x --clusters",
        "akin list --cl": "akin list --cl",
        "akin nonsense --js": "akin nonsense --json",
        "akin nonsense ": "akin nonsense",
        "akin add x --metric ": "akin add x --metric cosine dot l2",
        "akin add x --metric=d": "akin add x --metric=dot",
        "akin add x --metric=": "akin add x --metric=cosine dot l2",
        "akin add x --format fv": "akin add x --format fvecs",
        "akin add x ": "akin add x folder rows.npy",
        "akin add x --field a:2:dot r": "akin add x --field a:2:dot rows.npy",
        "akin add x image=r": "akin add x image=rows.npy",
        "akin search x --where '{\"a\": 1}' -o r": 'akin search x --where {"a": 1} -o rows.npy',
        "akin search x --attributes --grou": "akin search x --attributes --group-by",
        "akin search x -k ": "akin search x -k",
        "akin get x ": "akin get x",
        "akin backup ": "akin backup folder",
        "akin model ": "akin model add drop list",
        "akin info ": "akin info",
        "akind --ba": "akind --backend",
        "akind --backend c": "akind --backend cpu cuda",
        "akind --backend=a": "akind --backend=auto",
        "akind --config r": "akind --config rows.npy",
        "akind --set memory.l": "akind --set memory.limit=",
    }
    check(offered, cases)


def test_every_option_in_a_commands_help_is_offered(user, offered):
    commands = offered("akin ")[0].split()[1:]
    commands.remove("help")
    assert len(commands) > 20
    for command, line in zip(commands, offered(*(f"akin {c} -" for c in commands)), strict=True):
        labels = re.findall(r"^  (?:(-\w), )?(-[\w-]+)", user.run(f"akin help {command}"), re.M)
        assert set(line.split()[2:]) == {name for label in labels for name in label if name}


def test_names_come_from_the_daemon_that_the_line_names(user, offered):
    user.start_daemon()
    user.run("for name in docs dogs images; do akin create $name --dim 2; done")
    user.add_model("blend")
    check(
        offered,
        {
            "akin search do": "akin search docs dogs",
            "akin search -k 3 --metric=l2 i": "akin search -k 3 --metric=l2 images",
            "akin backup folder docs i": "akin backup folder docs images",
            "akin fuse m rows.npy --into i": "akin fuse m rows.npy --into images",
            "akin run masked": "akin run masked_mean_pool",
            "akin run relu r": "akin run relu rows.npy",
            "akin run relu rows.npy --then sig": "akin run relu rows.npy --then sigmoid",
            "akin run relu rows.npy --search i": "akin run relu rows.npy --search images",
            "akin kernels relu gem": "akin kernels relu gemm",
            "akin create i": "akin create i",
            "akin fuse ": "akin fuse blend",
            "akin model drop ": "akin model drop blend",
            "akin --socket absent drop i": "akin --socket absent drop i",
            "akin drop --socket=absent i": "akin drop --socket=absent i",
        },
    )
