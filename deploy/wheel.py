#!/usr/bin/env python3
"""Build diffgate-server, a wheel of the program, so that installing it needs no Rust."""

import argparse
import base64
import hashlib
import json
import platform
import re
import subprocess
import zipfile
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
NAME = "diffgate_server"
SUMMARY = "The diffgate program, which says exactly what changed between two tables"


def release_binary() -> Path:
    command = [
        "cargo",
        "build",
        "--release",
        "--locked",
        "--message-format=json-render-diagnostics",
    ]
    built = subprocess.run(command, cwd=ROOT, stdout=subprocess.PIPE, check=True).stdout
    messages = map(json.loads, built.splitlines())
    return Path(next(it["executable"] for it in messages if it.get("executable")))


def platform_tag(program: bytes) -> str:
    """The oldest glibc that has every symbol which the program asks for."""
    minors = [int(it) for it in re.findall(rb"\0GLIBC_2\.(\d+)", program)]
    if not minors:
        raise SystemExit("a wheel can be made only of a build for Linux with glibc")
    return f"manylinux_2_{max(*minors, 17)}_{platform.machine()}"


def write_wheel(binary: Path, folder: Path) -> Path:
    version = subprocess.check_output([binary, "--version"], text=True).split()[-1]
    program, stem = binary.read_bytes(), f"{NAME}-{version}"
    tag = f"py3-none-{platform_tag(program)}"
    metadata = (
        f"Metadata-Version: 2.1\nName: diffgate-server\nVersion: {version}\nSummary: {SUMMARY}\n"
    )
    about = f"Wheel-Version: 1.0\nGenerator: diffgate\nRoot-Is-Purelib: false\nTag: {tag}\n"
    files = {
        f"{stem}.data/scripts/diffgate": program,
        f"{stem}.dist-info/METADATA": metadata.encode(),
        f"{stem}.dist-info/WHEEL": about.encode(),
    }
    record = f"{stem}.dist-info/RECORD"
    lines = [f"{name},sha256={digest(data)},{len(data)}\n" for name, data in files.items()]
    files[record] = "".join([*lines, f"{record},,\n"]).encode()

    folder.mkdir(parents=True, exist_ok=True)
    path = folder / f"{stem}-{tag}.whl"
    with zipfile.ZipFile(path, "w") as wheel:
        for name, data in files.items():
            entry = zipfile.ZipInfo(name)
            entry.external_attr = (0o100755 if data is program else 0o100644) << 16
            wheel.writestr(entry, data, zipfile.ZIP_DEFLATED)
    return path


def digest(data: bytes) -> str:
    return base64.urlsafe_b64encode(hashlib.sha256(data).digest()).rstrip(b"=").decode()


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "--binary", type=Path, help="one that is built already (default: a release build)"
    )
    parser.add_argument(
        "--out", type=Path, default=ROOT / "target/wheels", help="the wheel's folder"
    )
    args = parser.parse_args()
    print(write_wheel((args.binary or release_binary()).resolve(), args.out))
