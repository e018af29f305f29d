"""What places and payments cost, fees included. Fees are rounded up, so that a budget always holds."""

import math
from dataclasses import dataclass

from phonadapt.store.launches import Terms
from phonadapt.study.recruitment import Recruitment, cents

# Prolific's depends on the account, and is asked for at launch. This is a third, plus VAT on that.
USUAL_FEE_POINTS = {"mturk": 2000, "prolific": 4000}
MASTERS_FEE_POINTS = 500
LEAST_HOURLY_CENTS = {"GBP": 600, "USD": 800}  # Prolific's rule


def fee(amount: int, points: int) -> int:
    return -(-amount * points // 10_000)


def minutes_allowed(terms: Terms) -> int:
    """Never under Prolific's minimum for the advertised length."""
    least = math.ceil(2 + 2 * terms.minutes + 2 * math.sqrt(terms.minutes))
    return max(least, terms.settings.minutes_allowed or least + 15)


@dataclass(frozen=True)
class Prices:
    settings: Recruitment
    fee_points: int

    @property
    def early_end_reopens(self) -> bool:
        """On Prolific someone who ends early gives the place back, so it is paid for more than once."""
        return self.settings.recruiter == "prolific"

    @property
    def posted(self) -> int:
        """What approval pays. A HIT pays everyone alike, so it offers the partial pay and a bonus follows."""
        return cents(self.settings.reward if self.early_end_reopens else self.settings.partial_pay)

    @property
    def posted_fee(self) -> int:
        masters = self.settings.recruiter == "mturk" and self.settings.mturk.masters
        return fee(self.posted, self.fee_points + MASTERS_FEE_POINTS * masters)

    def with_fee(self, amount: int) -> int:
        return amount + fee(amount, self.fee_points)

    def finisher(self, posted: int, posted_fee: int) -> int:
        return posted + posted_fee + self.with_fee(max(0, cents(self.settings.reward) - posted))

    def place(self, posted: int, posted_fee: int) -> int:
        """The most that one place can cost before it is next looked at."""
        early = self.with_fee(cents(self.settings.partial_pay)) if self.early_end_reopens else 0
        return self.finisher(posted, posted_fee) + early
