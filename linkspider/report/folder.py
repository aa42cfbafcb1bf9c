"""The report folder. A new report replaces the last only once all of it is safely on disk."""

import os
import shutil
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from tempfile import TemporaryDirectory

from linkspider.errors import LinkspiderError
from linkspider.net.folder.disk import UNFINISHED_REPORT_PREFIX
from linkspider.store.outbox import MAIL_FOLDER, Outbox

_WRITE_TEST_BYTES = 256 * 1024
_MAX_STAGING_AGE = 24 * 3600


def require_writable(folder: Path) -> None:
    """Finds out before the crawl what would keep its report from being written."""
    with _wrap_os_errors(folder):
        _reject_unrelated_files(folder)
        for place in filter(Path.is_dir, (folder, folder / MAIL_FOLDER)) if folder.exists() else (folder,):
            place.mkdir(parents=True, exist_ok=True)
            with TemporaryDirectory(prefix=UNFINISHED_REPORT_PREFIX, dir=place) as stage:
                Path(stage, "trial").write_bytes(bytes(_WRITE_TEST_BYTES))
        for left_by_a_kill in folder.glob(f"{UNFINISHED_REPORT_PREFIX}*"):
            with suppress(FileNotFoundError):  # it was another run's, which is done with it
                if left_by_a_kill.stat().st_mtime < time.time() - _MAX_STAGING_AGE:
                    shutil.rmtree(left_by_a_kill, ignore_errors=True)


def contains_report(folder: Path) -> bool:
    return any((folder / name).exists() for name in ("links.jsonl", "summary.json"))


def _reject_unrelated_files(folder: Path) -> None:
    for place in (folder, folder / MAIL_FOLDER):
        if place.exists() and not place.is_dir():
            raise LinkspiderError(f"out: {place} is a file, where the report needs a folder")
    if (folder / "index.html").exists() and not contains_report(folder):
        raise LinkspiderError(
            f"out: {folder} holds an index.html that is not a report; choose another folder"
        )


@contextmanager
def lock_folder(folder: Path) -> Iterator[None]:
    """Against a run with another database. Where folders cannot be locked, only the database's lock holds."""
    with ExitStack() as stack:
        with suppress(ImportError, OSError):
            import fcntl

            folder.mkdir(parents=True, exist_ok=True)
            descriptor = os.open(folder, os.O_RDONLY)
            stack.callback(os.close, descriptor)
            fcntl.flock(descriptor, fcntl.LOCK_EX)
        yield


@contextmanager
def staging_folder(folder: Path) -> Iterator[Path]:
    """Gives an empty folder to write into, whose files then take the place of those in `folder`."""
    with _wrap_os_errors(folder):
        folder.mkdir(parents=True, exist_ok=True)
        with TemporaryDirectory(prefix=UNFINISHED_REPORT_PREFIX, dir=folder) as name:
            stage = Path(name)
            yield stage
            # Without the others, another run would take index.html for somebody else's file.
            files = sorted(stage.rglob("*"), key=lambda file: (file.name == "index.html", file))
            moves = {file: folder / file.relative_to(stage) for file in files if file.is_file()}
            for file, target in moves.items():
                _fsync(file)
                target.parent.mkdir(exist_ok=True)
                if target.is_dir():
                    raise LinkspiderError(f"out: {target} is a folder, where the report needs a file")
            Outbox(folder).clear()
            for file, target in moves.items():
                file.replace(target)


def _fsync(file: Path) -> None:
    """Some file systems tell of a full disk only now."""
    with file.open("rb+") as opened:
        os.fsync(opened.fileno())


@contextmanager
def _wrap_os_errors(folder: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise LinkspiderError(f"out: cannot write the report to {folder}: {error.strerror}") from None
