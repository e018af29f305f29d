import os
import shutil

import pytest


def require(found, what):
    """Skip a test for want of something, except under CI, which must have it all."""
    if not found:
        (pytest.fail if os.environ.get("CI") else pytest.skip)(f"needs {what}")
    return found


def program(*names):
    """The first of these programs that is installed."""
    return require(next(filter(None, map(shutil.which, names)), None), names[0])
