"""Every way in. The first door that recognises a link takes it."""

from collections.abc import Mapping

from phonadapt.recruiters.base import Door, Preview
from phonadapt.recruiters.link import LinkDoor
from phonadapt.recruiters.mturk import MTurkDoor
from phonadapt.store.enrolment import Arrival
from phonadapt.study.folder import Study

DOORS: dict[str, Door] = {door.name: door for door in (MTurkDoor(), LinkDoor())}


def recognise(query: Mapping[str, str], study: Study) -> Arrival | Preview:
    return next(found for door in DOORS.values() if (found := door.recognise(query, study)))
