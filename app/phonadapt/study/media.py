"""`media/media.toml`: which WAV file is each step, and which image files are each video."""

from typing import Annotated, Self

from pydantic import Field, model_validator

from phonadapt.study.settings import Settings

MANIFEST = "media.toml"
FRAME_SUFFIXES = (".jpg", ".jpeg", ".png", ".webp")

Share = Annotated[float, Field(ge=0, le=1)]


class Dot(Settings):
    frame: int = Field(ge=1)
    """The one frame that carries the catch dot, counted from 1."""
    x: Share
    """Its centre, as a share of the picture's width from the left."""
    y: Share
    """Its centre, as a share of the picture's height from the top."""
    radius: float = Field(default=0.012, gt=0, le=0.2)
    """Its radius, as a share of the picture's width."""


class Video(Settings):
    frames: str
    """A folder of JPEG, PNG or WebP files of one size, played in the order of their names."""
    fps: float = Field(ge=1, le=120)
    """Frames a second."""
    sound_starts_ms: tuple[Annotated[float, Field(ge=-5000, le=30_000)], ...]
    """For each step, when its WAV file starts, counted from the first frame."""
    dot: Dot
    """Where and when the catch dot appears."""


class Media(Settings):
    about: str = ""
    """Where the media came from, for the methods section."""
    sounds: tuple[str, ...] = Field(min_length=3, max_length=50)
    """One PCM WAV file for each step, from step 1."""
    videos: tuple[Video, ...] = ()
    """The first category's video, then the second's. None in a sound-only study."""

    @model_validator(mode="after")
    def _videos_fit_the_sounds(self) -> Self:
        if len(self.videos) not in (0, 2):
            raise ValueError("give two videos, one for each category, or none")
        if any(len(video.sound_starts_ms) != len(self.sounds) for video in self.videos):
            raise ValueError(f"each video's sound_starts_ms needs {len(self.sounds)} values, one for each step")
        return self
