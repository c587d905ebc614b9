"""How a client finds the holder, and the messages that pass between them.

`cexec` imports little else, and its whole run is a few times the interpreter's start. So this module
uses only what is built in: `socket` alone would cost a fifth of that.
"""

import _socket
import marshal
import os
import sys

from clustertool import __version__

HEADER = 4
IMPORT_PATH = os.path.abspath(__file__).rsplit("/", 3)[0]


def runtime_directory() -> str:
    # Not $XDG_RUNTIME_DIR: that is removed at logout, and is someone else's after `su`.
    return os.environ.get("CLUSTERTOOL_RUNTIME_DIR") or f"/tmp/clustertool-{os.geteuid()}"


def socket_path() -> str:
    """One holder serves the clients that run the same code, and see the same files and network."""
    directory = runtime_directory()
    try:
        found = os.lstat(directory)
    except FileNotFoundError:
        os.makedirs(directory, 0o700, exist_ok=True)
        found = os.lstat(directory)
    if found.st_uid != os.geteuid() or found.st_mode & 0o170077 != 0o040000:
        raise PermissionError(
            0, "must be a folder for you alone; remove it, or set CLUSTERTOOL_RUNTIME_DIR", directory
        )
    namespaces = [os.stat(f"/proc/thread-self/ns/{kind}").st_ino for kind in ("net", "mnt")]
    identity = repr(
        (__version__, IMPORT_PATH, os.stat(__file__).st_mtime, namespaces, os.getgid(), os.getgroups())
    )
    return f"{directory}/{int.from_bytes(identity.encode(), 'big') % (2**48 - 59):012x}.sock"


def _working_directory() -> str:
    try:
        return os.getcwd()
    except FileNotFoundError:
        return "/"


def encode(message: object) -> bytes:
    body = marshal.dumps(message)  # type: ignore[arg-type]
    return len(body).to_bytes(HEADER, "big") + body


class Connection:
    """One request to the holder, which is started if need be. Closing it cancels the request."""

    def __init__(self, handler: str, request: object, path: str = "") -> None:
        self._buffer = bytearray()
        self.socket = _socket.socket(_socket.AF_UNIX)
        if path:
            self.socket.connect(path)
        else:
            self._connect_or_start(socket_path())
        self.send((handler, request, {**os.environ, "PWD": _working_directory()}))

    def _connect_or_start(self, path: str) -> None:
        try:
            self.socket.connect(path)
        except (FileNotFoundError, ConnectionRefusedError):
            _start_holder(path, self.socket)

    def send(self, message: object) -> None:
        self.socket.sendall(encode(message), _socket.MSG_NOSIGNAL)

    def has_message(self) -> bool:
        return len(self._buffer) >= HEADER + int.from_bytes(self._buffer[:HEADER], "big")

    def receive(self) -> "tuple":  # type: ignore[type-arg]
        while not self.has_message():
            data = self.socket.recv(1 << 16)
            if not data:
                raise ConnectionResetError(0, "the process that holds the SSH connections has ended")
            self._buffer += data
        end = HEADER + int.from_bytes(self._buffer[:HEADER], "big")
        message: tuple = marshal.loads(self._buffer[HEADER:end])  # type: ignore[type-arg]
        del self._buffer[:end]
        return message

    def finish(self) -> None:
        """Cancels the request, and waits until the holder has cleaned up after it."""
        try:
            self.socket.shutdown(_socket.SHUT_WR)
            while self.socket.recv(1 << 16):
                pass
        except OSError:
            pass
        finally:
            self.socket.close()


def _start_holder(path: str, client: _socket.socket) -> None:
    """Listens here and hands the socket over, so that requests queue while the holder loads."""
    import fcntl

    lock = os.open(os.path.dirname(path), os.O_RDONLY)
    try:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if client.connect_ex(path) == 0:
            return
        if os.path.lexists(path):
            os.unlink(path)
        listener = _socket.socket(_socket.AF_UNIX)
        try:
            listener.bind(path)
            os.chmod(path, 0o600)
            listener.listen(1024)
            client.connect(path)
            _spawn(path, listener.fileno())
        finally:
            listener.close()
    finally:
        fcntl.flock(lock, fcntl.LOCK_UN)
        os.close(lock)


def _spawn(path: str, listener: int) -> None:
    # The first process forks at once and exits, so that no client is left with a child to reap.
    program = (
        "import os, sys\n"
        "if os.fork(): os._exit(0)\n"
        "sys.path.append(sys.argv[2])\n"
        "from clustertool.fanout.holder import main\n"
        "main(sys.argv[1])"
    )
    log = os.path.join(os.path.dirname(path), "holder.log")
    pid = os.posix_spawn(
        sys.executable,
        [sys.executable, "-I", "-c", program, path, IMPORT_PATH],
        os.environ,
        file_actions=[
            (os.POSIX_SPAWN_DUP2, listener, 0),
            (os.POSIX_SPAWN_OPEN, 1, log, os.O_WRONLY | os.O_CREAT | os.O_APPEND, 0o600),
            (os.POSIX_SPAWN_DUP2, 1, 2),
        ],
        setsid=True,
    )
    os.waitpid(pid, 0)
