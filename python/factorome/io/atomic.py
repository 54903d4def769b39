"""Write a file whole or not at all."""

import errno
import os
import secrets
import shutil
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from factorome.model.errors import InputError

_NO_ROOM = (errno.ENOSPC, errno.EDQUOT, errno.EFBIG)


@contextmanager
def atomic_path(path: str | os.PathLike[str], *, size: int = 0) -> Iterator[Path]:
    """Yield a temporary path that replaces ``path`` once the block has ended without error.

    The temporary file lies beside the target and has its suffix. A link is written through, and
    an existing file's permissions are kept. A ``size`` in bytes is refused if the disk lacks it.
    """
    target = Path(path).expanduser().resolve()
    if target.exists() and not target.is_file():
        raise InputError(f"Cannot write {path}: it is a folder or a device. Give a file name.")
    temporary = target.with_name(f".factorome-{secrets.token_hex(8)}{target.suffix}")
    try:
        temporary.touch(exist_ok=False)
    except OSError as error:
        reason = error.strerror if target.parent.is_dir() else "its folder does not exist"
        raise InputError(f"Cannot write {path}: {reason}. Choose another place.") from error
    try:
        if size > shutil.disk_usage(temporary).free:
            raise _no_room(path, f"It needs about {size / 1e6:,.1f} MB, which the disk lacks")
        yield temporary
        with temporary.open("rb+") as file:
            os.fsync(file.fileno())
        with suppress(OSError):  # there is no old file, or the disk keeps no permissions
            shutil.copymode(target, temporary)
        temporary.replace(target)
    except OSError as error:
        if error.errno not in _NO_ROOM:
            raise
        raise _no_room(path, os.strerror(error.errno)) from None
    finally:
        temporary.unlink(missing_ok=True)


def _no_room(path: object, cause: str) -> InputError:
    return InputError(
        f"Cannot write {path}. {cause}. Any earlier file there is unchanged: free some space, or "
        "choose another disk."
    )
