"""The installed icdlab as a wheel. A logged model carries it, since no package index has icdlab."""

import base64
import hashlib
import zipfile
from importlib.metadata import version
from pathlib import Path

PACKAGE = Path(__file__).parents[1]


def write_wheel(folder: Path) -> Path:
    """It requires nothing, because the model lists what it needs itself."""
    release = version("icdlab")
    sources = (file for file in sorted(PACKAGE.rglob("*")) if file.is_file() and "__pycache__" not in file.parts)
    files = {file.relative_to(PACKAGE.parent).as_posix(): file.read_bytes() for file in sources}
    info = f"icdlab-{release}.dist-info"
    files[f"{info}/METADATA"] = f"Metadata-Version: 2.1\nName: icdlab\nVersion: {release}\n".encode()
    files[f"{info}/WHEEL"] = b"Wheel-Version: 1.0\nGenerator: icdlab\nRoot-Is-Purelib: true\nTag: py3-none-any\n"
    listed = [f"{name},sha256={_digest(content)},{len(content)}\n" for name, content in files.items()]
    files[f"{info}/RECORD"] = "".join([*listed, f"{info}/RECORD,,\n"]).encode()
    folder.mkdir()
    wheel = folder / wheel_name()
    with zipfile.ZipFile(wheel, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in files.items():
            archive.writestr(name, content)
    return wheel


def wheel_name() -> str:
    return f"icdlab-{version('icdlab')}-py3-none-any.whl"


def _digest(content: bytes) -> str:
    return base64.urlsafe_b64encode(hashlib.sha256(content).digest()).rstrip(b"=").decode()
