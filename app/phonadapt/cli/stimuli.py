from pathlib import Path
from typing import Any

import click

from phonadapt.cli._progress import progress_bar
from phonadapt_analysis.errors import InputError

PATH = click.Path(path_type=Path)
PERCENT = click.FloatRange(0, 100)


@click.group()
def command() -> None:
    """Import, build and inspect a study's sounds and videos."""


@command.command("import")
@click.argument("folder", metavar="DIR", type=PATH)
@click.argument("sounds", nargs=-1, required=True, type=PATH)
@click.option("--videos", nargs=2, type=PATH, metavar="FIRST SECOND", help="The video of each category.")
@click.option(
    "--crop",
    nargs=4,
    type=PERCENT,
    default=(0, 0, 100, 100),
    metavar="LEFT TOP RIGHT BOTTOM",
    help="The part to keep, in percent of the upright picture.",
)
@click.option("--size", type=click.IntRange(64, 960), default=480, help="Longer side in pixels (480).")
@click.option("--dot", nargs=2, type=PERCENT, metavar="X Y", help="In percent of the cropped picture.")
@click.option(
    "--align",
    type=click.Choice(["consonant", "start"]),
    default="consonant",
    help="Line up a consonant between vowels by its release (the default), or the word by its start.",
)
@click.option(
    "--word-starts",
    nargs=2,
    type=click.FloatRange(0, 60),
    metavar="FIRST SECOND",
    help="Seconds at which the word starts in each video, for videos with no usable sound.",
)
@click.option("--keep-levels", is_flag=True, help="Keep the differences in loudness between steps.")
@click.option("--about", default="", help="Where the media came from, for the methods section.")
def import_(folder: Path, sounds: tuple[Path, ...], videos: tuple[Path, Path] | None, **given: Any) -> None:
    """Make a lab's continuum and two videos the media of the study in DIR.

    SOUNDS is a folder of numbered files, or the files themselves from step 1.
    Without --videos the study is sound only. The old media is kept.
    """
    with progress_bar("Importing"):
        from phonadapt.stimuli.importing import Options, import_media
        from phonadapt.stimuli.writing import spare_name
        from phonadapt.study.folder import freeze, load_study

        continuum = load_study(folder).design.continuum
        media = folder / "media"
        spare = spare_name(media)
        starts = given.pop("word_starts")
        options = Options(
            crop=_scaled(given.pop("crop"), 0.01),
            dot=_scaled(given.pop("dot"), 0.01),
            word_starts_ms=_scaled(starts, 1000),
            **given,
        )
        imported = import_media(media, sounds, videos or (), options)
    for step, path in enumerate(imported.steps, 1):
        click.echo(f"step {step}: {path}")
    if imported.aligned_by:
        click.echo(f"Sounds and videos were lined up by {imported.aligned_by}.")
    click.echo(f"Wrote {media}." + (f" The old media is in {spare}." if spare.exists() else ""))
    click.echo(f"study.toml calls this {continuum.describe()}. If it is not, edit [continuum] there.")
    _warn(imported.warnings)
    try:
        freeze(load_study(folder))
    except InputError as misfit:
        click.echo(f"Still to do: {misfit}")
    click.echo(f"Next: phonadapt stimuli sheet {folder}")


@command.command()
@click.argument("first", type=PATH)
@click.argument("second", type=PATH)
@click.option("--out", required=True, type=PATH, help="A new folder for the steps.")
@click.option("--steps", type=click.IntRange(3, 50), default=9, help="How many steps (9).")
@click.option("--ceiling", type=click.IntRange(3500, 8000), help="Praat's formant ceiling in Hz (automatic).")
def continuum(first: Path, second: Path, out: Path, steps: int, ceiling: int | None) -> None:
    """Build a continuum from two recordings or videos.

    Every step is FIRST, with F1 to F3 moved toward SECOND's in equal log steps.
    """
    _must_be_new(out)
    with progress_bar("Moving formants"):
        from phonadapt.stimuli.continuum import build_continuum
        from phonadapt.stimuli.writing import write_steps

        built = build_continuum(first, second, steps, ceiling)
    out.mkdir(parents=True, exist_ok=True)
    for name, f2 in zip(write_steps(out, built.sounds), built.f2_hz, strict=True):
        click.echo(f"{out / name}: F2 {f2:.0f} Hz after the consonant")
    click.echo(f"In {second} it is {built.second_f2_hz:.0f} Hz.")
    _warn(built.warnings)


@command.command()
@click.argument("folder", metavar="DIR", type=PATH)
@click.option("--out", type=PATH, help="The page to write (DIR/stimuli.html).")
def sheet(folder: Path, out: Path | None) -> None:
    """Write a page on which to see and hear the media of the study in DIR."""
    with progress_bar("Measuring and drawing"):
        from phonadapt.stimuli.sheet import render_sheet
        from phonadapt.study.media import MANIFEST

        page = render_sheet(folder if (folder / MANIFEST).is_file() else folder / "media")
    out = out or folder / "stimuli.html"
    out.write_text(page, encoding="utf-8")
    click.echo(f"Wrote {out}. Open it in a browser.")


@command.command()
@click.argument("out", type=PATH)
def builtin(out: Path) -> None:
    """Synthesise the presets' media afresh, in the new folder OUT."""
    _must_be_new(out)
    with progress_bar("Synthesising and drawing"):
        from phonadapt.stimuli.builtin import SETS

        for name, write in SETS.items():
            (out / name).mkdir(parents=True)
            write(out / name)
    click.echo(f"Wrote {', '.join(SETS)} in {out}.")


def _scaled(values: tuple[float, ...] | None, factor: float) -> Any:
    return values and tuple(value * factor for value in values)


def _must_be_new(folder: Path) -> None:
    if folder.exists() and (folder.is_file() or any(folder.iterdir())):
        raise InputError(f"{folder} is not empty. Choose a new folder.")


def _warn(warnings: list[str]) -> None:
    for warning in warnings:
        click.echo(f"Warning: {warning}", err=True)
