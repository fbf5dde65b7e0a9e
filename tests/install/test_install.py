"""make install and make uninstall."""

import re
import shutil

import pytest

from tests.install.user import BUILD, SOURCE, make_command, write_program

MAKE = make_command()


def files_under(folder):
    return {str(p.relative_to(folder)) for p in folder.rglob("*") if not p.is_dir()}


def test_a_staged_install_is_complete_and_names_only_its_prefix(newcomer):
    stage = newcomer.home / "a stage's folder"
    variables = f'DESTDIR="{stage}" PREFIX=/usr LIBDIR=/usr/lib64'
    newcomer.run(f"umask 077; {MAKE} install {variables}")
    assert files_under(stage) >= {
        "etc/akin/akind.conf",
        "usr/bin/akin",
        "usr/bin/akind",
        "usr/include/akin.h",
        "usr/include/akin_types.h",
        "usr/lib64/libakin.a",
        "usr/lib64/libakin.so",
        "usr/lib64/libakin.so.0",
        "usr/lib64/pkgconfig/akin.pc",
        "usr/lib/systemd/system/akind.socket",
        "usr/lib/sysusers.d/akin.conf",
        "usr/share/bash-completion/completions/akind",
        "usr/share/doc/akin/CHANGELOG.md",
        "usr/share/doc/akin/docs/install.md",
        "usr/share/man/man1/akin.1",
    }
    assert files_under(stage / "usr/share/doc/akin/docs") == files_under(SOURCE / "docs")
    for path in stage.rglob("*"):
        assert path.stat().st_mode & 0o777 in (0o644, 0o755), path
    filled = ["lib64/pkgconfig/*", "lib/systemd/system/*", "share/man/*/*"]
    for path in (path for pattern in filled for path in (stage / "usr").glob(pattern)):
        assert not re.search(r"@[A-Z_]+@|/usr/local|stage's|rpath", path.read_text()), path
    assert (
        "\nExecStart=/usr/bin/akind\n"
        in (stage / "usr/lib/systemd/system/akind.service").read_text()
    )
    assert "\nlibdir=/usr/lib64\n" in (stage / "usr/lib64/pkgconfig/akin.pc").read_text()

    newcomer.run(f"{MAKE} uninstall {variables}")
    assert files_under(stage) == set()


def test_a_changed_config_and_the_files_of_others_stay(newcomer):
    stage = newcomer.home / "stage"
    newcomer.run(f"{MAKE} install DESTDIR={stage}")
    kept = {"etc/akin/akind.conf", "usr/local/bin/other", "var/lib/akin/docs.akin"}
    for name in kept:
        (stage / name).parent.mkdir(parents=True, exist_ok=True)
        (stage / name).write_text("mine")
    newcomer.run(f"{MAKE} install DESTDIR={stage}; {MAKE} uninstall DESTDIR={stage}")
    assert files_under(stage) == kept
    assert all((stage / name).read_text() == "mine" for name in kept)


REMOVED_PACKAGE = {
    "var/lib/dpkg/status": "Package: akin\nStatus: deinstall ok config-files\nVersion: 1\n",
    "var/lib/dpkg/info/akin.list": "/etc/akin/akind.conf\n",
}


@pytest.mark.parametrize("other", [{"usr/bin/akind": ""}, REMOVED_PACKAGE])
def test_the_config_of_another_installation_stays(newcomer, other):
    if other is REMOVED_PACKAGE and not shutil.which("dpkg-query"):
        pytest.skip("there is no dpkg")
    stage = newcomer.home / "stage"
    for name, text in other.items():
        (stage / name).parent.mkdir(parents=True, exist_ok=True)
        (stage / name).write_text(text)
    newcomer.run(f"{MAKE} install DESTDIR={stage}; {MAKE} uninstall DESTDIR={stage}")
    assert files_under(stage) == {*other, "etc/akin/akind.conf"}


def test_a_users_own_prefix_has_nothing_in_etc_and_keeps_the_collections(newcomer):
    newcomer.run(f"{MAKE} install PREFIX=/opt/akin/ DESTDIR=~/stage")
    assert all(name.startswith("opt/akin/") for name in files_under(newcomer.home / "stage"))

    install = f"{MAKE} install 'PREFIX=~/.local'"
    newcomer.run(install)
    newcomer.add_to_path(newcomer.home / ".local/bin")
    newcomer.start_daemon()
    newcomer.run(f"echo [1] | akin add docs -; {install}")
    assert newcomer.run("akin count docs") == "1\n"
    newcomer.run(f"{MAKE} uninstall PREFIX=~/.local")
    assert "share/akin/docs.akin" in files_under(newcomer.home / ".local")
    assert all(name.startswith("share/akin/") for name in files_under(newcomer.home / ".local"))


@pytest.mark.parametrize("name", ["my programs", "50%", "a|b", "a&b"])
def test_a_prefix_that_units_cannot_name_is_refused(newcomer, name):
    result = newcomer.attempt(f"{MAKE} install 'PREFIX=/{name}' DESTDIR=~/stage")
    assert result.returncode != 0 and "cannot hold" in result.stderr
    assert not (newcomer.home / "stage").exists()


def test_install_keeps_the_settings_of_the_last_build(newcomer):
    make = f"make -s -C '{SOURCE}' BUILD=$HOME/build"
    flags = newcomer.home / "build/flags"
    newcomer.run(f"{make} {flags} CFLAGS='-O0 -DPLACE=$$HOME' NVCC=")
    before = flags.read_text()
    newcomer.run(f"{make} {flags} -o install install")
    assert flags.read_text() == before and "-O0 -DPLACE=$HOME" in before
    newcomer.run(f"{make} {flags} -o install install CFLAGS=-O3")
    assert "-O3" in flags.read_text()
    newcomer.run(f"{make} {flags}")
    assert "-O2 -g" in flags.read_text()


@pytest.mark.parametrize("release", ["9.1", "11.8", "12.0"])
def test_a_toolkit_that_is_too_old_gives_a_cpu_build(newcomer, release):
    nvcc = newcomer.home / "toolkit/bin/nvcc"
    write_program(nvcc, f"echo 'Cuda compilation tools, release {release}, V{release}.89'")
    plan = newcomer.run(f"make -n -C '{SOURCE}' BUILD=$HOME/build NVCC={nvcc}")
    said = f"CUDA {release}, but akin needs 12.0 or newer, so this build runs on the CPU only"
    too_old = release != "12.0"
    assert (said in plan, "absent.c" in plan, ".fatbin" in plan) == (too_old, too_old, not too_old)


def test_programs_are_linked_by_the_soname(user, prefix):
    program = "#include <akin.h>\n#include <stdio.h>\nint main(void) { puts(akin_version()); }\n"
    (user.home / "version.c").write_text(program)
    user.run("cc version.c $(pkg-config --cflags --libs akin) -o version")
    version = user.run("pkg-config --modversion akin")
    assert user.run("./version") == version
    assert user.run("akin --version") == f"akin {version}"
    assert f"libakin.so.0 => {prefix}/lib/libakin.so.0 " in user.run("ldd ./version")
    assert (prefix / "lib/libakin.so").read_bytes() == (BUILD / "libakin.so").read_bytes()
