"""Write one consistent snapshot of a study as a folder of tables."""

import csv
import json
from collections.abc import Iterable
from dataclasses import asdict
from operator import itemgetter
from pathlib import Path
from typing import Any

from sqlalchemy import Connection

from phonadapt.store import records
from phonadapt.store.codebook import TABLES, codebook
from phonadapt.store.migrate import open_database
from phonadapt.store.places import modes
from phonadapt.store.versions import load_version
from phonadapt.study.folder import Study, load_study


def export_study(folder: Path, out: Path, include_tests: bool = False) -> list[records.Record]:
    study = load_study(folder)
    with open_database(study) as database, database.read() as connection:
        return write_export(connection, study, out, include_tests)


def write_export(
    connection: Connection, study: Study, out: Path, include_tests: bool
) -> list[records.Record]:
    """Returns the participants written."""
    out.mkdir(parents=True, exist_ok=True)
    people = records.participant_records(connection, study.recruitment, modes(include_tests))
    _write_table(out, "participants", people)
    _write_table(out, "trials", (row for each in people for row in records.trial_records(connection, each)))
    _write_table(out, "answers", records.answer_records(connection, people))
    _write_table(out, "events", records.event_records(connection, people))
    design = _design(connection, study, list(dict.fromkeys(each["version"] for each in people)))
    (out / "design.json").write_text(
        json.dumps(design, indent=1, ensure_ascii=False) + "\n", encoding="utf-8"
    )
    (out / "codebook.md").write_text(codebook(), encoding="utf-8")
    return people


def _write_table(out: Path, table: str, rows: Iterable[records.Record]) -> None:
    # Named only when whole, so that a broken-off export is never taken for a small study.
    unfinished = out / f"{table}.csv.part"
    with unfinished.open("w", encoding="utf-8", newline="") as file:
        writer = csv.writer(file)
        writer.writerow(TABLES[table])
        writer.writerows(map(itemgetter(*TABLES[table]), rows))
    unfinished.replace(out / f"{table}.csv")


def _design(connection: Connection, study: Study, names: list[str]) -> dict[str, Any]:
    versions = {name: load_version(connection, name) for name in names}
    newest = versions[names[-1]].design if names else study.design
    return {
        "format": 1,
        "categories": newest.continuum.categories,
        "steps": newest.continuum.steps,
        "rules": asdict(newest.rules),
        "sound_only": newest.blocks.exposure == "sound",
        "version": names[-1] if names else None,
        "versions": {
            name: {**version.model_dump(mode="json"), "rules": asdict(version.design.rules)}
            for name, version in versions.items()
        },
    }
