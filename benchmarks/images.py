"""Building the metal example's image: from an empty cache, and after each kind of change."""

import resource
import tempfile
import time
from pathlib import Path

from tests.support.images import Workshop


def measure(what: str, workshop: Workshop) -> None:
    def cpu() -> float:
        return sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])

    started, used = time.monotonic(), cpu()
    workshop.build()
    print(f"{what:<24}{time.monotonic() - started:>7.1f} s{cpu() - used:>7.1f} s of CPU", flush=True)


def main() -> None:
    with tempfile.TemporaryDirectory(dir="/var/tmp") as folder:
        workshop = Workshop(folder)
        workshop.env["CLUSTERTOOL_CACHE"] = str(Path(folder, "cache"))
        measure("empty cache", workshop)
        measure("no change", workshop)
        workshop.add("time: {zone: Asia/Tokyo}")
        measure("a role's file", workshop)
        workshop.write("images/compute/files/etc/modprobe.d/site.conf", "blacklist pcspkr\n")
        measure("a recipe's file", workshop)
        workshop.add("images: {compute: {packages: [strace]}}")
        measure("a package", workshop)
        for name, file in workshop.listing()[0]["files"].items():
            print(f"{name:<24}{file['size'] / 2**20:>7.1f} MiB")


if __name__ == "__main__":
    main()
