"""Keep just enough places on offer. Each round starts from the two records, so any round can be cut short."""

import secrets
import time
from dataclasses import dataclass
from decimal import Decimal

from phonadapt.recruiters.campaign import Campaign, Record
from phonadapt.recruiters.reconciling import Books
from phonadapt.recruiters.service import Listing, ServiceError
from phonadapt.store import launches, ledger
from phonadapt.store.launches import Posting
from phonadapt.store.places import cell_counts, tally
from phonadapt.study.recruitment import cents

IDLE_DAYS = 14


@dataclass(frozen=True)
class Need:
    missing: int
    """Usable listeners that the cells still lack."""
    excess: int
    active: int
    spent: int


def fill(campaign: Campaign, books: Books) -> None:
    """Open, add or close places, and report how things stand."""
    terms = campaign.terms
    listings = [each for each in books.record.listings if not _closed_for_good(*each)]
    with campaign.database.read() as connection:
        superseded = terms.mode == "sandbox" and launches.launched(connection, "live") is not None
    if terms.agreed_at and not superseded:
        _pause_if_abandoned(campaign, listings)
    need, note, offered = _need(campaign), None, 0
    if superseded or _paused(campaign):
        hold(campaign, books.record)
    elif terms.agreed_at:
        note, offered = _steer(campaign, books, listings, need)
    else:
        for posting, listing in listings:
            if posting.state == "held" and listing.free + listing.working:
                _offer(campaign, posting, listing)
        offered = _free_cost(campaign, listings)
    with campaign.database.write() as connection:
        if terms.mode == "live":
            launches.report(connection, reserved=_in_flight_cost(campaign, books, need) + offered)
        if note and not launches.is_paused(connection):
            launches.report(connection, note=note)


def hold(campaign: Campaign, record: Record) -> None:
    """Stop newcomers wherever a place is free or could become so."""
    for posting, listing in record.listings:
        if listing.accepting and (listing.free + listing.working or campaign.prices.early_end_reopens):
            campaign.mark(posting, "held")
            campaign.service.hold(listing)


def _steer(
    campaign: Campaign, books: Books, listings: list[tuple[Posting, Listing]], need: Need
) -> tuple[str, int]:
    """Returns a sentence, and what the places left on offer may cost."""
    settings, prices = campaign.terms.settings, campaign.prices
    free, working = (sum(getattr(each, name) for _, each in listings) for name in ("free", "working"))
    # A place whose holder has vanished, or is about to return it, comes back by itself.
    recently = time.time() - 60 * settings.silence_minutes
    coming_back = sum((claim.ended_at or 0) > recently for claim, _ in books.returning)
    wanted = min(need.missing, settings.at_once) - max(working, need.active) - coming_back
    free_cost = _free_cost(campaign, listings)
    left = (
        cents(settings.budget or Decimal(0)) - need.spent - _in_flight_cost(campaign, books, need) - free_cost
    )
    price = prices.place(prices.posted, prices.posted_fee)
    filling = f"Recruiting: {need.missing} more usable listeners are needed, and {need.active} are at work."
    short = f"The budget allows no more places for now; {need.missing} more usable listeners are needed."

    if not need.missing:
        hold(campaign, books.record)
        return "Every cell has its listeners" + (f", with {need.excess} over." if need.excess else "."), 0
    if left < 0:
        hold(campaign, books.record)
        return short, 0
    if wanted <= 0:
        if need.missing <= settings.at_once:
            hold(campaign, Record([each for each in listings if each[1].free]))
            return filling, 0
        return filling, free_cost
    for posting, listing in listings:
        if listing.free and (posting.state != "open" or not listing.accepting):
            _offer(campaign, posting, listing)
    adding = max(0, min(wanted - free, left // price))
    _add_places(campaign, listings, adding)
    return (short if free + adding < wanted else filling), free_cost + adding * price


def _add_places(campaign: Campaign, listings: list[tuple[Posting, Listing]], places: int) -> None:
    service, prices = campaign.service, campaign.prices
    for posting, listing in listings:
        # A HIT made elsewhere lacks our requirements, and an older one may advertise less pay.
        current = posting.token and (listing.cents == prices.posted or prices.early_end_reopens)
        if current and (more := min(places, listing.room)) and not _paused(campaign):
            service.add_places(listing, more)
            _offer(campaign, posting, listing)
            places -= more
    while places and not _paused(campaign):
        with campaign.database.write() as connection:
            planned = [each for each in launches.postings(connection, campaign.terms) if not each.remote]
            token = secrets.token_hex(12)
            posting = next(iter(planned), None) or launches.add_posting(
                connection, campaign.terms, "planned", token=token
            )
        token, count = posting.token or "", min(places, service.most_places)
        try:
            remote = service.post(token, count)
        except ServiceError:
            if not (remote := service.find(token) or ""):
                raise
        posting = campaign.mark(posting, "held", remote=remote)
        if made := service.read(remote, time.time()):
            _offer(campaign, posting, made)
        places -= count


def _offer(campaign: Campaign, posting: Posting, listing: Listing) -> None:
    """`open` is written last, so that our own half-done work is never taken for the researcher's."""
    if not _paused(campaign):
        posting = campaign.mark(posting, "held")
        campaign.service.offer(listing)
        campaign.mark(posting, "open")


def _closed_for_good(posting: Posting, listing: Listing) -> bool:
    """Made elsewhere and closed there, with nobody left at work."""
    return not posting.token and posting.state == "open" and not listing.accepting and not listing.working


def _paused(campaign: Campaign) -> bool:
    with campaign.database.read() as connection:
        return launches.is_paused(connection)


def _pause_if_abandoned(campaign: Campaign, listings: list[tuple[Posting, Listing]]) -> None:
    """A stop on the recruiter's own site is a pause, and so is a long silence."""
    stopped = [
        each for each, listing in listings if each.token and each.state == "open" and listing.stopped_by_hand
    ]
    with campaign.database.write() as connection:
        last = max(campaign.terms.agreed_at or 0, launches.last_arrival(connection, campaign.terms.mode) or 0)
        if stopped:
            launches.set_paused(connection, True, "Paused, because it was stopped on the recruiter's site.")
        elif time.time() - last > IDLE_DAYS * 86_400 and not launches.is_paused(connection):
            launches.set_paused(connection, True, f"Paused, because nobody has come for {IDLE_DAYS} days.")
        for posting in stopped:
            launches.change_posting(connection, posting, "held")


def _need(campaign: Campaign) -> Need:
    settings, mode = campaign.terms.settings, campaign.terms.mode
    with campaign.database.read() as connection:
        cells = cell_counts(connection, campaign.study.design, settings, [mode])
        everyone = tally(connection, settings, [mode])
        return Need(
            missing=sum(max(0, cell.target - cell.usable) for cell in cells),
            excess=sum(max(0, cell.usable - cell.target) for cell in cells if cell.target),
            active=sum(count for (_, standing, _), count in everyone.items() if standing == "active"),
            spent=ledger.totals(connection, mode).total(),
        )


def _free_cost(campaign: Campaign, listings: list[tuple[Posting, Listing]]) -> int:
    return sum(each.free * campaign.prices.place(each.cents, each.fee) for _, each in listings)


def _in_flight_cost(campaign: Campaign, books: Books, need: Need) -> int:
    """The most that can still fall due for people who have begun, but are not in the ledger."""
    prices, listings = campaign.prices, [listing for _, listing in books.record.listings]
    unplaced = max(0, need.active - sum(each.working for each in listings))
    return (
        sum(each.working * prices.place(each.cents, each.fee) for each in listings)
        + sum(
            prices.place(each.cents, each.fee) + prices.with_fee(claim.due) for claim, each in books.returning
        )
        + sum(prices.finisher(each.cents, each.fee) for each in books.strays)
        + unplaced * prices.with_fee(cents(campaign.terms.settings.reward)) * prices.early_end_reopens
    )
