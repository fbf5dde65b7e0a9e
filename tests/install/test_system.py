"""Runs the manual's examples that need root, in order, on one throwaway machine."""

import json
import shutil

import pytest

from tests.docs.page import blocks, for_root

(QUICK_INSTALL,) = for_root("README.md")
PACKAGE, REMOVAL, FROM_SOURCE, UNINSTALL = for_root("docs/install.md")
AT_BOOT, EACH_CARD = for_root("docs/service.md")


def state(machine, *units):
    return machine.attempt(f"systemctl is-active {' '.join(units)}").stdout.split()


def add_rows(machine):
    machine.run("printf '[1, 0]\\n[0, 1]\\n' | akin add docs -", "ada")
    assert "no permission" in machine.attempt("akin list", "stranger").stderr


def check_search(machine):
    found = machine.run("akin search docs --vector 0,2 -k 1 --json", "ada")
    assert json.loads(found)["hits"] == [{"id": 1, "score": 1}]


def check_library(machine):
    examples = blocks("docs/library.md")
    machine.write("example.c", examples[0].text, "ada")
    assert machine.run(examples[1].text, "ada") == examples[2].text


def check_only_data_is_left(machine):
    assert machine.attempt("pgrep -x akind").returncode == 1
    places = "/usr/{,local/}{bin,include,lib/systemd,share/man} /run"
    assert machine.run(f"find {places} -name 'akin*' ! -type d") == ""
    assert "libakin" not in machine.run("ldconfig -p")
    assert machine.run("stat -c %U /var/lib/akin/docs.akin") == "akin\n"


@pytest.mark.skipif(not shutil.which("dpkg-shlibdeps"), reason="dpkg-dev is not installed")
def test_the_package(machine):
    if machine.attempt("dpkg -s akin").returncode == 0:
        pytest.skip("this host has the package already")
    machine.run(PACKAGE)
    assert machine.run("systemctl is-enabled akind.socket") == "enabled\n"
    add_rows(machine)
    check_search(machine)
    check_library(machine)
    machine.run(EACH_CARD)

    again = "dpkg -i build/akin_*.deb"
    machine.run("echo '# mine' >>/etc/akin/akind.conf")
    pids = "systemctl show --value -p MainPID akind akind@1"
    before = machine.run(pids).split()
    machine.run(again)
    assert not set(before + ["0"]) & set(machine.run(pids).split())
    check_search(machine)

    machine.run(REMOVAL)
    check_only_data_is_left(machine)
    machine.run(again)
    assert state(machine, "akind.socket", "akind") == ["active", "inactive"]
    assert machine.run("tail -1 /etc/akin/akind.conf") == "# mine\n"
    check_search(machine)

    machine.run(f"systemctl disable --now akind.socket akind; {again}")
    assert state(machine, "akind.socket", "akind") == ["inactive", "inactive"]

    machine.run("dpkg --purge akin")
    check_only_data_is_left(machine)
    assert machine.run("find /etc /var/cache -name 'akin*' -prune ! -name '*.service.d'") == ""


def test_from_source(machine):
    machine.run(QUICK_INSTALL)
    machine.run(FROM_SOURCE)
    add_rows(machine)
    check_search(machine)
    check_library(machine)
    machine.run(AT_BOOT)
    assert machine.run("systemctl is-enabled akind") == "enabled\n"
    machine.run(UNINSTALL)
    check_only_data_is_left(machine)
    assert machine.run("find /etc -name 'akin*' -prune ! -name '*.service.d'") == ""
