"""The store: one DuckDB file that several processes use by taking turns. Every query in `runs_db` starts here.

DuckDB lets one process hold a file. So every unit of work takes a lock file, opens the store, and closes it
again. Never hold one over a model call, or while reading input files.
"""

import os
import shutil
import threading
import time
from collections.abc import Iterator
from contextlib import AbstractContextManager, closing, contextmanager, nullcontext
from pathlib import Path

from pitfalls.runs_db.connection import Connection
from pitfalls.runs_db.tables.migrations import current_format, mark_up_to_date, pending_steps
from pitfalls.runs_db.tables.schema import create_all_tables
from pitfalls.taxonomy.errors import PitfallsError

_FORMAT_SETTING = "pitfalls_format"
_WAIT_SECONDS = 600
_POLL_SECONDS = 0.005
# Those who wait only look now and then, and would never find the lock free in a series of units. So each is followed
# by a pause, which is a share of the time that it took.
_SHARE_FOR_OTHERS = 0.1
_LONGEST_PAUSE = 4 * _POLL_SECONDS
_ANY_USER_MAY_WRITE = 0o666
# A DuckDB file starts with a checksum, and then these bytes.
_CHECKSUM_LENGTH = 8
_DUCKDB_MARK = b"DUCK"


class _OpenUnits(threading.local):
    """The units of work that this thread is inside, by the path of their store."""

    def __init__(self) -> None:
        self.by_path: dict[Path, Connection] = {}


_open_units = _OpenUnits()


class Store:
    def __init__(self, path: str | os.PathLike[str], *, create: bool = True) -> None:
        """Open the store at `path`, and migrate it if it is older.

        A newer store, or a file that is no store, is refused untouched.
        """
        self.path = Path(path).expanduser().resolve()
        self._others_turn_until = 0.0
        if self._is_missing():
            if not create:
                raise PitfallsError(f"There is no store at {self.path}. Make one with: pitfalls import PATH")
            self._create()
        if not self._is_duckdb_file():
            raise self._not_a_store()
        with self.reading() as db:
            is_behind = bool(pending_steps(db, self._checked_format(db)))
        if is_behind:
            self._migrate()

    def reading(self) -> AbstractContextManager[Connection]:
        """A unit of work that only reads. Inside another unit it shares that one's connection."""
        return self._unit(read_only=True)

    def writing(self) -> AbstractContextManager[Connection]:
        """A unit of work that is stored whole or not at all. Inside another it joins that transaction."""
        return self._unit(read_only=False)

    def stamp(self) -> tuple[int, ...]:
        """A key for caches, which changes whenever the store does."""
        numbers = []
        for file in (self.path, _log_of(self.path)):
            if file.exists():
                status = file.stat()
                numbers += [status.st_mtime_ns, status.st_size]
        return tuple(numbers)

    @contextmanager
    def _unit(self, *, read_only: bool) -> Iterator[Connection]:
        outer = _open_units.by_path.get(self.path)
        if outer is not None:
            if outer.read_only and not read_only:
                raise RuntimeError("a write cannot start inside a read")
            yield outer
            return

        with self._turn(), self._connection(read_only=read_only) as db:
            if read_only:
                yield db
            else:
                self._checked_format(db)  # a newer version may have migrated it since it was opened
                db.execute("BEGIN")
                yield db
                db.execute("COMMIT")

    @contextmanager
    def _connection(self, *, read_only: bool) -> Iterator[Connection]:
        """The file, open for this thread's units of work. Closing it rolls back what was not committed."""
        if not self.path.exists():
            raise PitfallsError(f"The store {self.path} is gone. Was it moved or deleted?")
        db = Connection(self.path, read_only=read_only)
        _open_units.by_path[self.path] = db
        try:
            yield db
        except BaseException:
            db.reusable = False
            raise
        finally:
            del _open_units.by_path[self.path]
            db.close()

    @contextmanager
    def _turn(self) -> Iterator[None]:
        """Wait until no other process or thread uses the store. Failures of the disk become one-line errors."""
        import duckdb
        import filelock

        try:
            time.sleep(max(self._others_turn_until - time.monotonic(), 0))
            with self._lock():
                taken = time.monotonic()
                yield
            released = time.monotonic()
            self._others_turn_until = released + min((released - taken) * _SHARE_FOR_OTHERS, _LONGEST_PAUSE)
        except filelock.Timeout:
            raise PitfallsError(f"{self.path} has been busy for ten minutes. Is a stopped job holding it?") from None
        except duckdb.InterruptException:
            raise KeyboardInterrupt from None
        except (OSError, duckdb.OperationalError, duckdb.FatalException) as error:
            raise PitfallsError(f"The store {self.path} cannot be used: {_plain_cause(error)}") from error

    def _lock(self) -> AbstractContextManager[object]:
        import filelock

        lock_file = f"{self.path}.lock"
        if not os.access(self.path.parent, os.W_OK) and not os.access(lock_file, os.W_OK):
            # A store in a read-only folder has no writer to wait for, and no room for a lock file.
            return nullcontext()
        return filelock.FileLock(
            lock_file, timeout=_WAIT_SECONDS, poll_interval=_POLL_SECONDS, mode=_ANY_USER_MAY_WRITE
        )

    def _is_missing(self) -> bool:
        if self.path.is_dir():
            raise PitfallsError(f"{self.path} is a folder. The store is a file, such as pitfalls.duckdb.")
        return not self.path.exists() or self.path.stat().st_size == 0

    def _is_duckdb_file(self) -> bool:
        with self.path.open("rb") as file:
            file.seek(_CHECKSUM_LENGTH)
            return file.read(len(_DUCKDB_MARK)) == _DUCKDB_MARK

    def _checked_format(self, db: Connection) -> int:
        """The store's format. Raises if the database is not ours, or is newer than this version can read."""
        import duckdb

        try:
            stored_format = db.setting(_FORMAT_SETTING)
        except (duckdb.ProgrammingError, duckdb.DataError):
            stored_format = None
        if not isinstance(stored_format, int):
            raise self._not_a_store()
        if stored_format > current_format():
            raise PitfallsError(
                f"{self.path} was written by a newer Pitfalls (format {stored_format}; this one reads up to "
                f"{current_format()}). Upgrade to open it. The file was not changed."
            )
        return stored_format

    def _not_a_store(self) -> PitfallsError:
        return PitfallsError(
            f"{self.path} is not a Pitfalls store. The file was not changed; choose another with --db."
        )

    def _create(self) -> None:
        self.path.parent.mkdir(parents=True, exist_ok=True)
        with self._turn():
            if not self._is_missing():
                return  # another process made it while this one waited
            _log_of(self.path).unlink(missing_ok=True)  # of a store that was deleted
            with self._replacement() as db:
                db.execute("BEGIN")
                create_all_tables(db)
                db.execute("COMMIT")

    def _migrate(self) -> None:
        """Bring the store to the current format, and keep the old file beside it."""
        if not os.access(self.path, os.W_OK) or not os.access(self.path.parent, os.W_OK):
            raise PitfallsError(
                f"{self.path} is from an earlier Pitfalls and must be upgraded, but it or its folder is read-only. "
                "Open a copy that you can write to."
            )
        with self._turn():
            with self._connection(read_only=False) as db:
                old_format = self._checked_format(db)
                steps = pending_steps(db, old_format)
                db.execute("CHECKPOINT store")  # a killed writer may have left its last work in the log
            if not steps:
                return  # another process migrated it while this one waited
            _copy_whole(self.path, Path(f"{self.path}.format-{old_format}.bak"))
            with self._replacement(copy_of=self.path) as db:
                for step in steps:
                    step(db)

    @contextmanager
    def _replacement(self, copy_of: Path | None = None) -> Iterator[Connection]:
        """A draft that becomes the store, in the current format, when the block ends without an error.

        One rename puts it in place, so neither a failure nor a kill leaves a half-made store.
        """
        draft = Path(f"{self.path}.new")
        _delete_database(draft)  # a killed process may have left one
        try:
            if copy_of is not None:
                shutil.copy(copy_of, draft)
            with closing(Connection(draft, read_only=False)) as db:
                yield db
                db.set_setting(_FORMAT_SETTING, current_format())
                mark_up_to_date(db)
                db.execute("CHECKPOINT store")
            draft.replace(self.path)
        finally:
            _delete_database(draft)


def _log_of(database: Path) -> Path:
    """DuckDB's write-ahead log, which holds committed work until a checkpoint moves it into the file."""
    return Path(f"{database}.wal")


def _copy_whole(file: Path, copy: Path) -> None:
    """Half a copy must never bear the name of a backup."""
    draft = Path(f"{copy}.part")
    try:
        shutil.copy2(file, draft)
        draft.replace(copy)
    finally:
        draft.unlink(missing_ok=True)


def _delete_database(database: Path) -> None:
    database.unlink(missing_ok=True)
    _log_of(database).unlink(missing_ok=True)


def _plain_cause(error: Exception) -> str:
    first_line = str(error).splitlines()[0]
    if "No space left" in first_line:
        return "No space left on the disk. What was stored before is kept; make room and run this again."
    if "Could not set lock" in first_line:
        return "another program has it open. Close it there, and try again."
    return first_line
