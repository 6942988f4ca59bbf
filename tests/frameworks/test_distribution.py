"""The ways to install that are too slow for every test run."""

import shutil
import subprocess
import zipfile

from installing import ROOT, check_installed, install


def test_the_wheel_needs_only_the_libraries_of_any_linux(tmp_path):
    (wheel,) = (ROOT / "build/wheel").glob("*manylinux*.whl")
    programs = install(tmp_path, wheel)
    check_installed(tmp_path, programs)
    (extension,) = programs.parent.rglob("ringscribe/_native*.so")
    needed = subprocess.check_output([shutil.which("ldd"), extension], text=True).splitlines()
    system = {line.split()[0].split(".")[0] for line in needed if "ringscribe.libs" not in line}
    usual = {
        "linux-vdso",
        "libc",
        "libm",
        "libstdc++",
        "libgcc_s",
        "libz",
        "librt",
        "libpthread",
        "libdl",
    }
    assert {name for name in system if "ld-linux" not in name} <= usual
    exported = subprocess.check_output(["nm", "-D", "--defined-only", extension], text=True)
    assert exported.split()[2::3] == ["PyInit__native"]


def test_the_wheel_has_the_licences_of_what_it_bundles():
    (wheel,) = (ROOT / "build/wheel").glob("*manylinux*.whl")
    with zipfile.ZipFile(wheel) as archive:
        names = " ".join(name for name in archive.namelist() if "/licenses/bundled/" in name)
    for part in (
        "protobuf",
        "png",
        "gif",
        "boost",
        "nlohmann",
        "protozero",
        "utfcpp",
        "cli11",
        "nanobind",
    ):
        assert part in names


def test_a_git_url_installs(tmp_path):
    commit = subprocess.check_output(["git", "rev-parse", "HEAD"], cwd=ROOT, text=True).strip()
    check_installed(tmp_path, install(tmp_path, f"git+{ROOT.as_uri()}@{commit}"))
