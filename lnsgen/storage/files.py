"""Atomic writes, strict JSON, and the user's private cache of text."""

import hashlib
import json
import math
import os
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, suppress
from functools import cache
from pathlib import Path
from typing import Any

from platformdirs import user_cache_path

from lnsgen.errors import SpecError

PathLike = str | os.PathLike[str]
PACKAGE = Path(__file__).parents[1]
# A checkout keeps its templates beside the package; a wheel ships them inside it.
TEMPLATES = PACKAGE / "templates" if (PACKAGE / "templates").is_dir() else PACKAGE.parent / "templates"


def as_path(path: object) -> Path:
    """What a caller gave as the name of a file or folder."""
    text = os.fspath(path) if isinstance(path, str | os.PathLike) else None
    if not isinstance(text, str) or not text or "\0" in text:
        raise SpecError(f"A file or folder is named by a path, not by {path!r:.60}.")
    return Path(os.path.expanduser(text))


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """A temporary path that takes the place of `path` if the block succeeds."""
    path.parent.mkdir(parents=True, exist_ok=True)
    temporary = path.with_name(f".{path.stem}.{os.urandom(6).hex()}{path.suffix}")
    try:
        yield temporary
        os.replace(temporary, path)
    finally:
        temporary.unlink(missing_ok=True)


def write_text(path: Path, text: str) -> None:
    with replacing(path) as temporary:
        temporary.write_text(text, encoding="utf-8", newline="\n")


def strict_json(data: Any) -> str:
    """JSON that any reader accepts: infinity is "inf", and a missing number null."""

    def plain(item: Any) -> Any:
        if isinstance(item, dict):
            return {key: plain(value) for key, value in item.items()}
        if isinstance(item, list | tuple):
            return [plain(value) for value in item]
        if hasattr(item, "tolist"):
            return plain(item.tolist())
        if isinstance(item, float) and not math.isfinite(item):
            return None if math.isnan(item) else str(item)
        return item

    return json.dumps(plain(data), indent=2, allow_nan=False)


def digest(text: str) -> str:
    return hashlib.sha256(text.encode()).hexdigest()


def cached_text(key: str, make: Callable[[], str]) -> str:
    """What `make` returns, kept between runs. A damaged entry or an unusable folder only costs time."""
    folder = _private_folder()
    if folder is None:
        return make()
    name = digest(_compiler_digest() + key)
    with suppress(OSError, UnicodeError):
        checksum, _, text = (folder / name).read_text(encoding="utf-8").partition("\n")
        if checksum == digest(name + text):
            return text
    text = make()
    with suppress(OSError):
        write_text(folder / name, f"{digest(name + text)}\n{text}")
    return text


def cached_json(key: str, make: Callable[[], Any]) -> Any:
    """As `cached_text`, for a result that is plain JSON."""
    return json.loads(cached_text(key, lambda: json.dumps(make())))


def _private_folder() -> Path | None:
    """The cache folder, or None if it cannot be made or others may write to it: its entries are run as code."""
    folder = Path(os.environ.get("LNSGEN_CACHE") or user_cache_path("lnsgen"))
    try:
        folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        status = folder.stat()
    except OSError:
        return None
    shared = os.name == "posix" and (status.st_uid != os.getuid() or status.st_mode & 0o022)
    return None if shared else folder


@cache
def _compiler_digest() -> str:
    """A digest of all source that decides what an entry holds."""
    folders = [
        *(PACKAGE / stage for stage in ("spec", "derivation", "codegen")),
        TEMPLATES / "kernel",
        TEMPLATES / "common",
    ]
    return source_digest(folders)


def source_digest(folders: Iterable[Path]) -> str:
    """A digest of the Python files and templates in these folders, at any depth."""
    sources = [path for folder in folders for pattern in ("*.py", "*.jinja") for path in sorted(folder.rglob(pattern))]
    return digest("".join(path.read_text(encoding="utf-8") for path in sources))
