"""Made-up ALPS logs."""

import random


def clock(seconds):
    return f"{seconds // 3600:02}:{seconds // 60 % 60:02}:{seconds % 60:02}"


def job_lines(job, start, end, reserved, launches, apid=None, res=None, uid=54321):
    """(second of the day, text) for one job. A launch is (start, end, command, nids)."""
    apid, res, pagg = apid or job * 100_000, res or job, job + 500
    lines = [
        (start, f"Confirmed apid {apid} resId {res} pagg 0 nids: {reserved}"),
        (start, f"Bound Batch System ID {job} pagg {pagg} to resId {res}"),
    ]
    for number, (began, ended, command, used) in enumerate(launches, apid + 1):
        ids = f"apid {number} resId {res} pagg {pagg}"
        mpmd = "MPMD " * command.startswith("coupled")
        lines += [
            (began, f"Placed {ids} uid {uid} {mpmd}cmd {command} nids: {used}"),
            (ended, f"Released {ids} claim"),
        ]
    return [*lines, (end, f"Canceled apid {apid} resId {res} pagg {pagg}")]


def log_text(*jobs):
    lines = sorted((line for job in jobs for line in job), key=lambda line: line[0])
    return "".join(f"{clock(seconds)}: {text}\n" for seconds, text in lines)


def busy_day(jobs, launches_each, seed=1):
    """Jobs of up to an hour on a machine of 10,000 nodes; a fifth of them run their launches side by side."""
    rng, made = random.Random(seed), []
    for job in range(1, jobs + 1):
        start, first, width = rng.randrange(82_000), rng.randrange(9000), rng.choice((1, 4, 16, 64))
        seconds, command = rng.randrange(1, 3600 // launches_each + 1), f"app{rng.randrange(200)}"
        if rng.random() < 0.2:
            tops = range(first, first + width * launches_each, width)
            launches = [(start, start + seconds, command, f"{top}-{top + width - 1}") for top in tops]
            reserved = f"{first}-{tops.stop - 1}"
        else:
            reserved = f"{first}-{first + width - 1}"
            starts = range(start, start + seconds * launches_each, seconds)
            launches = [(at, at + seconds, command, reserved) for at in starts]
        uid = 50_000 + rng.randrange(300)
        made.append(job_lines(job, start, launches[-1][1] + 5, reserved, launches, job * 100, uid=uid))
    return log_text(*made)
