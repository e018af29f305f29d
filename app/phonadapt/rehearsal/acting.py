"""A simulated listener's report of each item, and a whole run of them."""

import time
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from typing import Any

import numpy as np

from phonadapt.rehearsal.client import Visit, client_for
from phonadapt_analysis.listeners import Listener, Parameters

AT_ONCE = 8
ROWS_PER_REQUEST = 200
TRIAL_MS = 2000
DOT_MS = 250


def act(listener: Listener, item: dict[str, Any], keys_swapped: bool) -> dict[str, Any]:
    """`item` is as a test run gets it, with what a person would hear and see under `told`."""
    told, kind = item["told"], item["kind"]
    reaction_ms = round(listener.rng.gamma(6, 70), 1)
    if kind == "sound":
        if told["phase"] == "test":
            first = listener.judge(
                told["stimulus"], told["category"] == 0, told["adaptor"], told["exposures"]
            )
        else:
            first = listener.hear(told["stimulus"])
        return {"choice": int(first == keys_swapped), "rt_ms": 600 + reaction_ms}
    if kind == "exposure":
        dot = told.get("catch", False)
        playback = {"sound_ended": True, "visible": True, "dot_ms": DOT_MS if dot else None}
        return {"playback": playback, "presses_ms": [DOT_MS + reaction_ms] if listener.notices(dot) else []}
    if kind == "headphones":
        return {"choice": told["target"]}
    if kind == "questionnaire":
        asked = item["questions"]
        return {
            "answers": {
                each["name"]: (each["choices"] or ["simulated"])[0] for each in asked if each["required"]
            }
        }
    return {}


def rehearse(url: str, listeners: int, seed: int, key: str, parameters: Parameters) -> Iterator[None]:
    """Yields as each listener finishes.

    Listeners play side by side, but enrol and reach each of the server's decisions in turn. So the seed
    also fixes who gets which keys and which cell.
    """
    people = np.random.default_rng(seed).spawn(listeners)
    with client_for(url) as http, ThreadPoolExecutor(AT_ONCE) as pool:
        for start in range(0, listeners, AT_ONCE):
            playing = {}
            for rng in people[start : start + AT_ONCE]:
                visit = Visit(http, url)
                visit.enrol({"test": key, "seed": str(rng.integers(2**31))})
                playing[visit] = deciding_rows(visit, rng, parameters, ROWS_PER_REQUEST)
            while playing:
                reached = pool.map(lambda run: next(run, None), playing.values())
                for visit, rows in zip(list(playing), reached, strict=True):
                    if rows:
                        visit.save(rows)
                    else:
                        del playing[visit]
                        yield


def deciding_rows(
    visit: Visit, rng: np.random.Generator, parameters: Parameters, rows_per_request: int
) -> Iterator[list[dict[str, Any]]]:
    """Saves each stretch but for its last request, which the caller must save: the server then decides."""
    state = visit.items(take_over=True)
    listener = Listener.draw(rng, state["told"]["steps"], parameters)
    began_ms = round(time.time() * 1000)
    while not state["ended"]:
        rows = [
            {"position": position, "onset_ms": began_ms + position * TRIAL_MS}
            | act(listener, item, state["told"]["keys_swapped"])
            for position, item in enumerate(state["items"], start=state["position"])
        ]
        *early, last = (rows[at : at + rows_per_request] for at in range(0, len(rows), rows_per_request))
        for batch in early:
            visit.save(batch)
        yield last
        state = visit.items()
