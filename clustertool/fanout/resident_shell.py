"""A login shell that stays on the host and forks once for each command.

A new SSH session and a new bash cost several times what a short command does. The resident is the
`bash -c` that sshd started, so its children inherit what `ssh HOST COMMAND` would have given them.
"""

from __future__ import annotations

import asyncio
import os
import re
import shlex
import time

from clustertool.fanout.channel import STDERR, STDOUT, Channel, Failure, Sink, Splitter
from clustertool.fanout.link import Link

KEY = "shell"
MAX_AGE = 300  # Bounds how long a change to a start-up file that is not watched goes unseen.

# Only this shows in the process list, where the loop's words would match a `pkill -f`.
# Other login shells fail at it, or leave the loop at its first command.
_STUB = 'read -rN{} __&&eval "$__"'
# In order:
# - descriptor 8 is the real stderr, so that bash's job notices go nowhere; 9 is only a time stamp;
# - __left finds a process that is newer than the command, and is in this session or holds its output.
#   /proc/loadavg ends with the newest process ID, so there is seldom any to look at. In doubt it says yes;
# - a shell whose start-up files or directory have changed says `stale` and runs nothing;
# - `set -m` gives each command a process group, and the signal settings of a foreground command;
# - what outlives the command may still write, so the shell leaves it the channel.
_LOOP = " ".join(
    """
    test -n "$BASH_VERSION" || exit;
    exec 8>&2 2>/dev/null 9<<<""; set -m +e;
    __files=(); __absent=(); __used=;
    for __f in ~/.bashrc /etc/bash.bashrc /etc/bashrc /etc/profile.d /etc/profile.d/*.sh; do
      if [[ -e $__f ]]; then __files+=("$__f"); else __absent+=("$__f"); fi; done;
    __left() {
      local IFS=' ' pid=$! newest word;
      while read -r word word word word newest </proc/loadavg && ((newest && newest != pid)); do
        ((newest < pid || newest > $! + 2000)) && return;
        while ((pid < newest)); do
          [[ -e /proc/$((++pid)) ]] && read -r word </proc/$pid/stat || continue;
          set -- ${word##*) }; [[ $4 = $$ ]] && return;
          for word in /proc/$pid/fd/*; do
            [[ $word -ef /dev/fd/1 || $word -ef /dev/fd/8 ]] && return; done;
        done;
      done;
      return 1;
    };
    printf '\\0MARK\\n' >&8; printf '\\0MARK%s\\n' $$;
    while IFS= read -r -d '' __line; do
      if [[ $__used ]]; then
        [[ . -ef $PWD ]] || __line=;
        for __f in "${__files[@]}"; do [[ -e $__f && /dev/fd/9 -nt $__f ]] || __line=; done;
        for __f in "${__absent[@]}"; do [[ -e $__f ]] && __line=; done;
        [[ $__line ]] || { printf '\\0MARKstale\\n'; exit; };
      fi;
      __used=1; eval "${__line:1} </dev/null 8>&- 9<&- &"; wait $!; __status=$?;
      if kill -0 -- -$! || __left; then
        while kill -0 $!; do wait $!; __status=$?; done;
        exit $__status;
      fi;
      [[ $__line = 2* ]] && printf '\\0MARK\\n' >&8;
      printf '\\0MARK%s\\n' $__status;
    done
    """.split()  # noqa: SIM905
)
_PLAIN_WORDS = re.compile(r"[\w./][\w./-]*( +[\w./=:,+@%-]+)*", re.ASCII)
_KEYWORDS = re.compile(
    r"(case|coproc|do|done|elif|else|esac|fi|for|function|if|in|select|then|time|until|while)\b"
)
# These could tell that they share a shell, or leave its process group while holding its output.
_NEEDS_OWN_SESSION = re.compile(r"\$\{?(\$|PPID|SECONDS|-)|\b(setsid|daemon|sudo|su|timeout)\b|set +-\w*m")


def suits(command: str) -> bool:
    return len(command) < 4096 and not _NEEDS_OWN_SESSION.search(command)


class ResidentShell:
    channel: Channel

    def __init__(self) -> None:
        self.pid = 0
        self.born = time.monotonic()
        self._mark = "x" + os.urandom(8).hex()  # A digit would join the octal escape before it.
        self._splitters = {stream: Splitter(b"\0" + self._mark.encode()) for stream in (STDOUT, STDERR)}
        self._expect(None, {STDOUT, STDERR})

    @classmethod
    async def start(cls, link: Link) -> ResidentShell | None:
        """None if the login shell is not bash."""
        shell = cls()
        loop = _LOOP.replace("MARK", shell._mark).encode()
        shell.channel = await link.open(_STUB.format(len(loop)), shell._receive)
        shell.channel.write(loop)
        shell.channel.ended.add_done_callback(shell._channel_ended)
        try:
            answer = await shell._answer
        except asyncio.CancelledError:
            shell.channel.close()
            raise
        if answer is None or not answer.isdigit():
            return None
        shell.pid = int(answer)
        return shell

    def _expect(self, sink: Sink | None, streams: set[int]) -> None:
        self._sink, self._unfinished = sink, streams
        self._answer: asyncio.Future[bytes | None] = asyncio.get_running_loop().create_future()
        self._word = b""

    def _receive(self, stream: int, data: bytes) -> None:
        output, word, _ = self._splitters[stream].feed(data)
        if output and self._sink:
            self._sink(stream, output)
        if word is not None:
            self._word = word or self._word
            self._unfinished.discard(stream)
            if (not self._unfinished or word == b"stale") and not self._answer.done():
                self._sink = None
                self._answer.set_result(self._word)

    def _channel_ended(self, _: object) -> None:
        for stream, splitter in self._splitters.items():
            if splitter.held and self._sink:
                self._sink(stream, splitter.held)
        if not self._answer.done():
            self._answer.set_result(None)

    async def run(self, link: Link, command: str, sink: Sink, merge: bool) -> int | None:
        """The exit status, or None if this shell is out of date and has not run the command."""
        # Without `eval`, bash turns the subshell itself into a plain command and saves a fork.
        plain = _PLAIN_WORDS.fullmatch(command) and not _KEYWORDS.match(command)
        text = command if plain else f"eval -- {shlex.quote(command)}"
        self._expect(sink, {STDOUT} if merge else {STDOUT, STDERR})
        self.channel.write(os.fsencode(f"1({text}) 2>&1\0" if merge else f"2({text}) 2>&8\0"))
        answer = await self._answer
        if answer == b"stale":
            return None
        status = self.channel.ended.result() if answer is None else int(answer) if answer.isdigit() else None
        if status is None:
            raise Failure(link.loss)
        return status
