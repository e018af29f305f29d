"""What a browser is told: what to play, but no step, condition or rule."""

import json
from functools import lru_cache
from typing import Any

from phonadapt.protocol.answers import MAX_ANSWER_CHARACTERS
from phonadapt.protocol.duration import INTERVAL_GAP_MS
from phonadapt.protocol.schedule import Item
from phonadapt.store.sessions import Session
from phonadapt.web.site import Edition

LONG_PAGES = ("instructions", "catch-practice", "blocks")
PAGE_TITLES = {"antiphase": "headphones", "huggins": "headphones", "headphones_again": "headphones"}


def setup(edition: Edition, session: Session) -> dict[str, Any]:
    """All that stays the same through a session."""
    version, ids = edition.version, edition.public_ids
    design = version.design
    labels = [edition.values["first"], edition.values["second"]]
    sounds = {ids[sound.digest] for sound in (*version.sounds, *version.check_sounds.values())}
    return {
        "resuming": session.position > 0 and session.mode != "preview",
        "words": version.words,
        "timing": design.timing.model_dump(),
        "maxLatencyMs": design.equipment.max_latency_ms,
        "onAudioTrouble": design.equipment.on_audio_trouble,
        "keys": design.keys.answers,
        "labels": labels[::-1] if session.keys_swapped else labels,
        "dots": design.catch.per_128_exposures > 0,
        "sounds": sorted(sounds),
        "clips": {
            ids[clip.digest]: {"frameBytes": clip.frame_bytes, "fps": clip.fps, "dot": clip.dot.model_dump()}
            for clip in version.clips
        },
    }


@lru_cache(maxsize=30_000)
def as_json(edition: Edition, item: Item, keys_swapped: bool, told: bool) -> str:
    """Listeners in one cell share nearly all of their hundreds of items."""
    shown = describe(edition, item, keys_swapped)
    if told:
        shown["told"] = {name: value for name, value in item._asdict().items() if value not in (None, ())}
    return json.dumps(shown, separators=(",", ":"))


def describe(edition: Edition, item: Item, keys_swapped: bool) -> dict[str, Any]:
    version, ids = edition.version, edition.public_ids
    shown: dict[str, Any] = {"kind": item.kind}
    if item.kind == "page":
        shown |= _page(edition, item, keys_swapped)
    elif item.kind == "volume":
        shown["sounds"] = [ids[version.sounds[step].digest] for step in (0, -1)]
    elif item.kind == "headphones":
        shown["sounds"] = [ids[version.check_sounds[name].digest] for name in item.intervals]
        shown |= {"question": edition.say(f"{item.name}_question"), "gapMs": INTERVAL_GAP_MS}
    elif item.kind == "questionnaire":
        shown["questions"] = [question.model_dump() for question in version.design.questions]
        shown["limit"] = MAX_ANSWER_CHARACTERS
    if item.stimulus is not None:
        shown["sound"] = ids[version.sounds[item.stimulus - 1].digest]
        if item.kind == "exposure" and item.category is not None and version.clips:
            clip = version.clips[item.category]
            shown |= {"clip": ids[clip.digest], "soundStartMs": clip.sound_starts_ms[item.stimulus - 1]}
            shown |= {"dot": item.catch, "feedback": item.phase == "practice"}
    return shown


def _page(edition: Edition, item: Item, keys_swapped: bool) -> dict[str, str]:
    name, keys = item.name or "", edition.version.design.keys.answers
    if name in LONG_PAGES:
        first, second = keys[::-1] if keys_swapped else keys
        return {"html": edition.page(name, {"first_key": first.upper(), "second_key": second.upper()})}
    text = edition.say(name if name == "headphones_again" else f"{name}_text", done=str(item.block))
    return {"title": edition.say(PAGE_TITLES.get(name, name)), "text": text}
