"""Stays on a node for the life of an SSH connection, and calls functions that the controller sends.

It is sent over the connection and never installed. It starts on every node of every cold run, so it
imports only what is built into the interpreter.
"""

import marshal
import posix
import sys

CALL, CONVERSE, DATA, REPLY, ERROR = b"C", b"V", b"D", b"R", b"E"
_F_SETPIPE_SZ = 1031


class Peer:
    """Frames of a kind, a length and a body. The function's own children get neither pipe."""

    def __init__(self) -> None:
        self._input = open(posix.dup(0), "rb", 1 << 16)  # noqa: SIM115
        self._output = open(posix.dup(1), "wb", 1 << 16)  # noqa: SIM115
        posix.dup2(posix.open("/dev/null", posix.O_RDONLY), 0)
        posix.dup2(2, 1)

    def frame(self) -> "tuple[bytes, bytes]":
        header = self._input.read(5)
        size = int.from_bytes(header[1:], "big")
        body = self._input.read(size)
        if len(header) < 5 or len(body) < size:
            raise SystemExit
        return header[:1], body

    def widen(self) -> None:
        """Before a long copy: larger pipes wake sshd and this process less often."""
        import fcntl

        for pipe in (self._input, self._output):
            try:  # noqa: SIM105
                fcntl.fcntl(pipe, _F_SETPIPE_SZ, 1 << 19)
            except OSError:
                pass

    def receive(self) -> bytes:
        return self.frame()[1]

    def send(self, body: bytes, kind: bytes = DATA, flush: bool = True) -> None:
        self._output.write(kind + len(body).to_bytes(4, "big"))
        self._output.write(body)
        if flush:
            self._output.flush()


class Importer:
    """Finds the modules that were sent: source, or code if the controller's Python is the same as ours."""

    def __init__(self, modules: "dict[str, str | bytes]") -> None:
        self._modules = modules

    def find_spec(self, name: str, path: object = None, target: object = None) -> object:
        is_package = any(other.startswith(name + ".") for other in self._modules)
        if name not in self._modules and not is_package:
            return None
        return sys.modules["_frozen_importlib"].ModuleSpec(name, self, is_package=is_package)

    def create_module(self, spec: object) -> None:
        return None

    def exec_module(self, module: object) -> None:
        name = vars(module)["__name__"]
        sent = self._modules.get(name, "")
        exec(marshal.loads(sent) if isinstance(sent, bytes) else compile(sent, name, "exec"), vars(module))


def describe(error: Exception) -> str:
    trace = error.__traceback__
    while trace and trace.tb_next:
        trace = trace.tb_next
    place = f" ({trace.tb_frame.f_code.co_filename}:{trace.tb_lineno})" if trace else ""
    return f"{type(error).__name__}: {error}{place}"


def serve() -> None:
    peer = Peer()
    peer.send(sys.modules["_frozen_importlib_external"].MAGIC_NUMBER)
    sys.meta_path.insert(0, Importer(marshal.loads(peer.receive())))  # type: ignore[arg-type]
    while True:
        kind, entry = peer.frame()
        arguments = [peer.receive(), peer.receive()] if kind == CALL else [peer]
        try:
            module, function = entry.decode().split(":")
            __import__(module)
            reply = bytes(getattr(sys.modules[module], function)(*arguments))
        except Exception as error:
            peer.send(describe(error).encode(errors="replace"), ERROR)
        else:
            peer.send(reply, REPLY)


if __name__ == "__main__":
    serve()
