"""What is stored, read back as the rows of the exported tables."""

from collections import defaultdict
from collections.abc import Collection, Iterator
from datetime import UTC, datetime
from typing import Any

from sqlalchemy import ColumnElement, Connection, Row, Table, bindparam, select

from phonadapt.protocol.cells import cells_of
from phonadapt.protocol.schedule import HEADPHONE_PASS_MARK
from phonadapt.store import tables
from phonadapt.store.codebook import TRIAL_COLUMNS
from phonadapt.store.decisions import headphone_scores
from phonadapt.store.places import standing, status
from phonadapt.store.sessions import Mode
from phonadapt.store.versions import load_version
from phonadapt.study.recruitment import Recruitment

Record = dict[str, Any]
_sessions, _trials = tables.sessions.c, tables.trials.c
_TRIALS_OF = (
    select(*(_trials[name] for name in TRIAL_COLUMNS if name in _trials))
    .where(_trials.session_id == bindparam("session_id"), _trials.phase.is_not(None))
    .order_by(_trials.position)
)


def participant_records(
    connection: Connection, recruitment: Recruitment, counted: Collection[Mode]
) -> list[Record]:
    """Everyone enrolled, in the order in which they came."""
    exclusions, flags = _by_session(connection, tables.exclusions), _by_session(connection, tables.flags)
    headphones = _by_session(connection, tables.trials, _trials.kind == "headphones")
    query = select(
        tables.sessions, status(recruitment).label("status"), standing(recruitment).label("standing")
    )
    groups: dict[str, dict[str, str]] = {}
    records = []
    for row in connection.execute(query.where(_sessions.mode.in_(counted)).order_by(_sessions.id)).all():
        design = load_version(connection, row.version).design
        if row.version not in groups:
            groups[row.version] = {name: cell.group for name, cell in cells_of(design).items()}
        reasons = {each.rule: each.reason for each in exclusions[row.id]}
        if row.judged_at is None and row.status not in ("screened_out", "withdrew"):
            reasons["incomplete"] = "the last block was not finished"
        scores = headphone_scores(headphones[row.id])
        records.append(
            {
                **row._mapping,
                "group": groups[row.version].get(row.cell),
                "usable": int(row.standing == "usable"),
                "excluded_by": "; ".join(reasons),
                "reasons": "; ".join(f"{rule}: {reason}" for rule, reason in reasons.items()),
                "flags": "; ".join(f"{each.flag}: {each.reason}" for each in flags[row.id]),
                "first_key": design.keys.answers[row.keys_swapped],
                **{f"{check}_score": scores.get(check) for check in HEADPHONE_PASS_MARK},
                "enrolled": datetime.fromtimestamp(row.enrolled_at, UTC).strftime("%Y-%m-%dT%H:%M:%SZ"),
                "minutes": round(((row.ended_at or row.seen_at) - row.enrolled_at) / 60, 2),
            }
        )
    return records


def trial_records(connection: Connection, participant: Record) -> Iterator[Record]:
    """One person's trials in order, with the dose that had truly reached them by each."""
    whose = {name: participant[name] for name in ("participant", "version", "excluded_by")}
    block, whole, partial = None, 0, 0
    result = connection.execute(_TRIALS_OF, {"session_id": participant["id"]})
    names = list(result.keys())
    for values in result.all():
        record = dict(zip(names, values, strict=True), **whose)
        if record["block"] != block:
            block, whole, partial = record["block"], 0, 0
        if record["phase"] == "exposure":
            whole += record["delivered"]
            partial += 1 - record["delivered"] + record["interruptions"]
        record["whole_exposures"], record["partial_exposures"] = (
            (None, None) if block is None else (whole, partial)
        )
        yield record


def answer_records(connection: Connection, participants: list[Record]) -> Iterator[Record]:
    """A row for each question answered, so that no answer is confused with a missing one."""
    answered = _by_session(connection, tables.trials, _trials.kind == "questionnaire")
    for each in participants:
        for row in answered[each["id"]]:
            for question, answer in row.answers.items():
                yield {"participant": each["participant"], "question": question, "answer": answer}


def event_records(connection: Connection, participants: list[Record]) -> Iterator[Record]:
    events = _by_session(connection, tables.events)
    for each in participants:
        for row in sorted(events[each["id"]], key=lambda row: (row.stored_at, row.position)):
            yield {"participant": each["participant"], **row._mapping}


def _by_session(
    connection: Connection, table: Table, *which: ColumnElement[bool]
) -> dict[int, list[Row[Any]]]:
    rows = defaultdict(list)
    for row in connection.execute(select(table).where(*which).order_by(*table.primary_key)):
        rows[row.session_id].append(row)
    return rows
