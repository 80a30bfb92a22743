"""Deciding how a call ended: from the CLI's events and error channel, never from what the agent said."""

import re
import time

from goalmake.agents import remedies, resets
from goalmake.agents.harness import CAUSES
from goalmake.agents.result import Ending, Result
from goalmake.agents.seats import Seat
from goalmake.agents.transcript import Transcript, tidy
from goalmake.model import Exit
from goalmake.output import Output, trim

_CANNOT_START = (126, 127)
_LONGEST_RATE_LIMIT = 600  # Seconds. A limit that lasts longer is a spent quota, whatever it is called.
_STACK_FRAME = re.compile(r"^[ \t]+at .*\n?", re.MULTILINE)
_STDERR_READ = 20_000


def decide(seat: Seat, transcript: Transcript, exit: Exit, output: Output, *, read_only: bool) -> Result:
    plain = not transcript.understood and (not seat.harness.output or _is_prose(output.stdout, exit))
    reply = (output.stdout if plain else transcript.reply).strip()
    stderr = _STACK_FRAME.sub("", tidy(output.stderr[-_STDERR_READ:]))
    ending = _evident(seat, transcript, exit, reply, read_only)
    if ending in (Ending.SUCCESS, Ending.EMPTY, Ending.TIMEOUT) and not transcript.error:
        return Result(ending, reply, usage=transcript.usage)

    words, cause = _cause(seat, transcript, exit, stderr)
    if ending is None:
        ending = CAUSES[cause] if cause else Ending.TRANSIENT if transcript.retrying else Ending.FAILED
    elif ending is Ending.TIMEOUT and cause == "quota":  # It slept through the limit until its own timeout.
        ending = Ending.QUOTA
    elif not cause or CAUSES[cause] is not ending:
        cause = ending.value
    ending, reset_at = _with_reset(ending, seat, transcript, words)
    return Result(
        ending,
        reply,
        detail="" if ending is Ending.SUCCESS else _detail(seat, transcript, exit, stderr, cause),
        remedy=remedies.for_cause(cause, seat, words),
        reset_at=reset_at,
        usage=transcript.usage,
        only_this_pool=cause == "bad_model",
    )


def _is_prose(stdout: str, exit: Exit) -> bool:
    """True where a wrapper or an override has made a CLI print its reply as plain text."""
    return exit.code == 0 and not stdout.lstrip().startswith("{")


def _evident(seat: Seat, transcript: Transcript, exit: Exit, reply: str, read_only: bool) -> Ending | None:
    """The ending where events and the exit settle it, or None where the error's words must."""
    ending = transcript.ending
    if ending is Ending.TOOLS_BLOCKED and read_only and reply and "worked" in transcript.tools:
        return Ending.SUCCESS  # It was only kept from editing, and this stage needs no edits.
    if ending not in (None, Ending.SUCCESS):
        return ending
    if ending is None and transcript.error:
        return None
    if ending is None and exit.code is None:
        silence = seat.harness.silence
        return Ending.TRANSIENT if silence and not transcript.answered and exit.seconds >= silence else Ending.TIMEOUT
    if "blocked" in transcript.tools and "worked" not in transcript.tools:
        return Ending.TOOLS_BLOCKED
    if ending is None and exit.code != 0:
        return None
    return Ending.SUCCESS if reply or not seat.harness.output else Ending.EMPTY


def _cause(seat: Seat, transcript: Transcript, exit: Exit, stderr: str) -> tuple[str, str | None]:
    """The words that explain a failure, and the cause that they show."""
    reported = f"{transcript.error}\n{transcript.error_code}"
    # stderr also holds warnings and errors that were got over, so its last lines come first.
    for words in (reported, trim(stderr, lines=3), stderr):
        if cause := seat.harness.cause(words):
            return (stderr or words) if cause == "bad_flag" else words, cause
    return reported, "misconfigured" if exit.code in _CANNOT_START else None


def _with_reset(ending: Ending, seat: Seat, transcript: Transcript, words: str) -> tuple[Ending, float | None]:
    if ending not in (Ending.QUOTA, Ending.RATE_LIMIT):
        return ending, None
    now = time.time()
    if ending is Ending.QUOTA and transcript.reset_at:
        return ending, transcript.reset_at
    zone = seat.harness.setup.env.get("TZ") or seat.passed_env.get("TZ", "UTC")
    reset_at = now + transcript.retry_after if transcript.retry_after else resets.find(words, now, zone)
    return Ending.QUOTA if reset_at and reset_at - now > _LONGEST_RATE_LIMIT else ending, reset_at


def _detail(seat: Seat, transcript: Transcript, exit: Exit, stderr: str, cause: str | None) -> str:
    telling = [line for line in stderr.splitlines() if cause and seat.harness.cause(line) == cause]
    if words := transcript.error or (telling[-1] if telling else ""):
        line = " ".join(words.split())
        return line if len(line) <= 400 else f"{line[:397]}..."
    if cause == "tools_blocked":
        return "its tool calls were refused"
    if exit.code is None:
        return f"no answer from the model in {exit.seconds:.0f} s"
    return trim(stderr, lines=8, characters=800) or f"exit code {exit.code}"
