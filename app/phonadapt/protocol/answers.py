"""What a browser reports of an item, checked against the schedule and turned into a row."""

from typing import Annotated, Any

from pydantic import BaseModel, ConfigDict, Field

from phonadapt.protocol.schedule import Item
from phonadapt.study.design import Design
from phonadapt_analysis.errors import InputError

MAX_ANSWER_CHARACTERS = 200_000
WHOLE_SHARE_OF_FRAMES = 0.8

Time = Annotated[float, Field(ge=-1e13, le=1e13)]
Tally = Annotated[int, Field(ge=0, le=1_000_000)]
# PostgreSQL cannot store a NUL character.
KeyName = Annotated[str, Field(max_length=32, pattern=r"^[^\x00]*$")]
Typed = Annotated[str, Field(max_length=MAX_ANSWER_CHARACTERS, pattern=r"^[^\x00]*$")]


class Message(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True, strict=True, allow_inf_nan=False)


class Playback(Message):
    sound_ended: bool
    visible: bool
    frames_shown: Tally | None = None
    frames_dropped: Tally | None = None
    av_offset_ms: Time | None = None
    dot_ms: Time | None = None
    """When the dot was drawn, from sound onset; None if it never was."""


class Report(Message):
    position: Tally
    onset_ms: Time
    """When the sound, or the page, began: milliseconds since 1970 on the server's clock."""
    choice: Annotated[int, Field(ge=0, le=2)] | None = None
    """The left or right key; or which of three intervals."""
    key: KeyName | None = None
    code: KeyName | None = None
    rt_ms: Time | None = None
    presses_ms: Annotated[list[Time], Field(max_length=50)] = []
    playback: Playback | None = None
    latency_ms: Time | None = None
    hidden_ms: Time = 0
    interruptions: Tally = 0
    resumed: bool = False
    answers: Annotated[dict[str, Typed], Field(max_length=100)] | None = None


def row_for(design: Design, item: Item, report: Report, keys_swapped: bool) -> dict[str, Any]:
    """What was played comes from the schedule; only what happened comes from the browser."""
    labels = design.continuum.categories
    row: dict[str, Any] = {
        "position": report.position,
        "kind": item.kind,
        "name": item.name,
        "phase": item.phase,
        "block": item.block if item.phase else None,
        "condition": item.condition,
        "visual": None if item.category is None else labels[item.category],
        "adaptor": item.adaptor,
        "exposures": item.exposures,
        "stimulus": item.stimulus,
        "onset_ms": report.onset_ms,
        "rt_ms": report.rt_ms,
        "key": report.key,
        "key_code": report.code,
        "latency_ms": report.latency_ms,
        "hidden_ms": report.hidden_ms,
        "interruptions": report.interruptions,
        "resumed": int(report.resumed),
    }
    if item.kind == "sound":
        if report.choice not in (0, 1) or report.rt_ms is None or report.rt_ms < 0:
            raise _misfit(report, "a choice of 0 or 1, and an rt_ms of 0 or more")
        row["response"] = labels[report.choice ^ keys_swapped]
    elif item.kind == "headphones":
        if report.choice is None:
            raise _misfit(report, "a choice of 0, 1 or 2")
        row["correct"] = int(report.choice == item.target)
    elif item.kind == "exposure":
        row |= _exposure(item, report)
    elif item.kind == "questionnaire":
        row["answers"] = _answers(design, report)
    return row


def _misfit(report: Report, needed: str) -> InputError:
    return InputError(f"The row at position {report.position} needs {needed}.")


def _exposure(item: Item, report: Report) -> dict[str, Any]:
    playback = report.playback
    if playback is None:
        raise _misfit(report, "its playback record")
    dot_ms = playback.dot_ms if item.catch else None
    counted = [press for press in report.presses_ms if dot_ms is None or press >= dot_ms]
    shown, dropped = playback.frames_shown or 0, playback.frames_dropped or 0
    enough_frames = shown >= WHOLE_SHARE_OF_FRAMES * (shown + dropped)
    return {
        "catch": int(bool(item.catch)),
        "detected": int(bool(counted)),
        "presses": len(report.presses_ms),
        "rt_ms": min(counted, default=None),
        "dot_drawn": int(dot_ms is not None) if item.catch else None,
        "frames_shown": playback.frames_shown,
        "frames_dropped": playback.frames_dropped,
        "av_offset_ms": playback.av_offset_ms,
        "visible": int(playback.visible),
        "delivered": int(playback.sound_ended and playback.visible and enough_frames),
    }


def _answers(design: Design, report: Report) -> dict[str, str]:
    answers = {name: answer for name, answer in (report.answers or {}).items() if answer}
    if unknown := answers.keys() - {question.name for question in design.questions}:
        raise _misfit(report, f"answers to this study's questions, not to {min(unknown)[:40]!r}")
    for question in design.questions:
        answer = answers.get(question.name)
        if answer is None and question.required:
            raise _misfit(report, f"an answer to {question.name}")
        if answer is not None and question.choices and answer not in question.choices:
            raise _misfit(report, f"one of the choices of {question.name}")
    return answers
