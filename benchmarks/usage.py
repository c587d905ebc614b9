"""Times aprundat on a million log lines, and reports on a year of a million launches. The logs are made up.

python -m benchmarks.usage [--scale 0.1] [--launches-per-job 10]
"""

import argparse
import shutil
import subprocess
import sys
import tempfile
from datetime import date, timedelta
from pathlib import Path

from tests.support.alps import busy_day

MILLION = 1_000_000
DAYS = 365
REPORTS = ("summary", "packed --threshold 256", "idle", "applications", "--threshold 256 --format html")
# The time includes that of `sort`. The peak doesn't; it is from /proc, as rusage would count the parent's.
_TIMED = """
import atexit, os, re, sys
peak = lambda: re.search(r"VmHWM:\\s*([0-9]+)", open("/proc/self/status").read())[1]
atexit.register(lambda: print(sum(os.times()[:4]), peak(), file=sys.stderr))
from clustertool.cli.{0} import {1}
{1}()
"""
APRUNDAT, CLUSTERTOOL = _TIMED.format("aprun", "aprundat_main"), _TIMED.format("main", "main")


def cost(program: str, *arguments: object) -> str:
    done = subprocess.run(
        [sys.executable, "-c", program, *map(str, arguments)], capture_output=True, check=True
    )
    seconds, kibibytes = done.stderr.split()
    return f"{float(seconds):5.2f} CPU s, {int(kibibytes) / 1024:4.0f} MiB"


def convert(folder: Path, name: str, jobs: int, launches_each: int) -> str:
    log = folder / "apsched0101"
    log.write_text(busy_day(jobs, launches_each))
    return cost(APRUNDAT, "-y", 2011, "--out", folder / name, log)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--scale", type=float, default=1.0)
    parser.add_argument("--launches-per-job", type=int, default=10, choices=range(1, 100), metavar="1..99")
    options = parser.parse_args()
    size, each = int(MILLION * options.scale), options.launches_per_job
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        for lines in (size // 10, size):
            print(f"{convert(folder, 'day', lines // (3 + 2 * each), each)}  aprundat, {lines:,} lines")
        jobs = size // each // DAYS + 1
        convert(folder, "year", jobs, each)
        first = folder / "year" / "20110101_launches"
        for day in range(1, DAYS):
            shutil.copy(first, first.with_name(f"{date(2011, 1, 1) + timedelta(day):%Y%m%d}_launches"))
        print(f"A year of {jobs * DAYS * each:,} launches in {jobs * DAYS:,} jobs:")
        for report in REPORTS:
            print(f"{cost(CLUSTERTOOL, 'usage', '--records', first.parent, *report.split())}  usage {report}")


if __name__ == "__main__":
    main()
