"""Measure formants with Praat."""

import numpy as np
from scipy.ndimage import median_filter

from phonadapt.stimuli.extra import need
from phonadapt.stimuli.sound import Sound
from phonadapt.stimuli.timing import Word

AFTER_ONSET_MS = 10
CEILINGS_HZ = (4500, 5000, 5500, 6000)
WIDEST_HZ = 700  # a broader peak only shapes the slope of the spectrum


def track_formants(sound: Sound, ceiling_hz: float) -> tuple[np.ndarray, np.ndarray]:
    """Frequencies and bandwidths of F1 to F3 (rows) at each millisecond. Meaningful only in vowels."""
    praat = need("parselmouth").Sound(sound.samples, sound.rate)
    formant = praat.to_formant_burg(time_step=0.004, maximum_formant=ceiling_hz, window_length=0.02)
    times = formant.xs()
    peaks = np.array(
        [
            [
                (formant.get_value_at_time(n, time), formant.get_bandwidth_at_time(n, time))
                for n in range(1, 6)
            ]
            for time in times
        ]
    )
    sharp_first = np.argsort(~(peaks[..., 1] < WIDEST_HZ), axis=1, kind="stable")
    lowest = np.take_along_axis(peaks, np.sort(sharp_first[:, :3])[..., None], axis=1)
    known = np.isfinite(lowest).all(axis=(1, 2))
    moments = np.arange(round(sound.ms)) / 1000
    tracks = np.full((2, 3, len(moments)), np.nan)
    if known.any():
        for kind, number in np.ndindex(2, 3):
            steady = median_filter(lowest[known, number, kind], 3, mode="nearest")
            tracks[kind, number] = np.interp(moments, times[known], steady)
    return tracks[0], tracks[1]


def vowels(sound: Sound, word: Word) -> np.ndarray:
    """For each millisecond, whether it lies in a vowel."""
    moments = np.arange(round(sound.ms))
    first = (moments >= word.start) & (moments <= (-1 if word.closure is None else word.closure))
    power = sound.power()
    return (first | ((moments >= word.vowel) & (moments < word.end))) & (power > power.max() / 100)


def best_ceiling(sounds: list[Sound], words: list[Word]) -> int:
    """The highest formant to look for depends on the talker: take the one that gives the steadiest tracks."""

    def roughness(ceiling: int) -> float:
        tracks = (
            track_formants(sound, ceiling)[0][:, vowels(sound, word)]
            for sound, word in zip(sounds, words, strict=True)
        )
        return float(np.nan_to_num(sum(np.abs(np.diff(np.log(track))).sum() for track in tracks), nan=np.inf))

    return min(CEILINGS_HZ, key=roughness)


def onset_f2(frequencies: np.ndarray, word: Word) -> float:
    """F2 just after the consonant, where it tells most about the place of the closure."""
    return float(frequencies[1].take(word.vowel + AFTER_ONSET_MS, mode="clip"))
