"""Where a study is served and stored. Changing these makes no new design version."""

import hmac

from pydantic import Field

from phonadapt.study.settings import Settings


class Hosting(Settings):
    public_url: str | None = Field(default=None, pattern=r"^https?://[\w.:\[\]-]+(/[\w.~-]+)*/?$")
    """The address that participants reach, with its sub-path if it has one."""


def rehearsal_key(secret: str) -> str:
    """Lets a link start test runs without carrying the secret itself."""
    return hmac.new(secret.encode(), b"test runs", "sha256").hexdigest()[:32]
