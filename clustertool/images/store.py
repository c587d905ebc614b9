"""Where finished images are kept: on the boot node, or in a folder on this machine."""

import shlex
import shutil
from abc import ABC, abstractmethod
from collections.abc import Iterator
from contextlib import AbstractContextManager
from pathlib import Path
from typing import Any

from clustertool.deploy import remote
from clustertool.deploy.keeper import Keeper
from clustertool.errors import ClustertoolError
from clustertool.fanout.fleet import Fleet
from clustertool.images.host import Report, locked
from clustertool.model.cluster import Cluster
from clustertool.node.boot import image_store
from clustertool.node.failure import Failure

PIECE = 8 << 20
_ANSWER_SECONDS = 600  # Checking and syncing gigabytes takes a while.


class Store(ABC):
    place: str

    def listing(self) -> list[dict[str, Any]]:
        return list(self._call("listing"))

    def add(self, manifest: dict[str, Any], folder: Path) -> None:
        for name in self._call("begin", described=manifest):
            with (folder / name).open("rb") as file:
                while piece := file.read(PIECE):
                    self._call("receive", name=name, piece=piece)
        self._call("add", described=manifest)

    def set_current(self, image: str) -> None:
        self._call("set_current", image=image)

    def remove(self, image: str) -> None:
        self._call("remove", image=image)

    @abstractmethod
    def lock(self) -> AbstractContextManager[None]: ...

    @abstractmethod
    def fetch(self, manifest: dict[str, Any], name: str, destination: Path) -> None: ...

    @abstractmethod
    def _call(self, function: str, **arguments: Any) -> Any: ...


class FolderStore(Store):
    def __init__(self, folder: Path, report: Report) -> None:
        self._folder = folder.absolute()
        self._report = report
        self.place = str(folder)

    def lock(self) -> AbstractContextManager[None]:
        return locked(self._folder / ".lock", self._report, f"another command in {self.place}")

    def fetch(self, manifest: dict[str, Any], name: str, destination: Path) -> None:
        shutil.copyfile(self._folder / manifest["id"] / name, destination)

    def _call(self, function: str, **arguments: Any) -> Any:
        try:
            return getattr(image_store, function)(**arguments, home=str(self._folder))
        except Failure as error:
            raise ClustertoolError(str(error)) from None


class BootNodeStore(Store):
    def __init__(self, cluster: Cluster, fleet: Fleet) -> None:
        self._cluster = cluster
        self._fleet = fleet
        self.place = cluster.keeper

    def lock(self) -> AbstractContextManager[None]:
        return Keeper(self._cluster, self._fleet).lock()

    def fetch(self, manifest: dict[str, Any], name: str, destination: Path) -> None:
        with destination.open("wb") as file:
            file.writelines(
                self._pieces(f"{image_store.HOME}/{manifest['id']}/{name}", manifest["files"][name]["size"])
            )

    def _pieces(self, path: str, size: int) -> Iterator[bytes]:
        for number in range(-(-size // PIECE)):
            command = shlex.join(
                ["dd", f"if={path}", f"bs={PIECE}", f"skip={number}", "count=1", "status=none"]
            )
            (result,) = self._fleet.run([self.place], command, timeout=_ANSWER_SECONDS, sudo=True)
            if result.status != 0:
                raise self._error(result.error or result.stderr.decode(errors="replace").strip())
            yield result.stdout

    def _call(self, function: str, **arguments: Any) -> Any:
        (reply,) = remote.call(
            self._fleet, f"boot.image_store.{function}", {self.place: arguments}, None, _ANSWER_SECONDS
        )
        if reply.error:
            raise self._error(reply.error)
        return reply.value

    def _error(self, cause: str) -> ClustertoolError:
        return ClustertoolError(f"{self.place}, which keeps the images: {cause}")
