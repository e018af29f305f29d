"""A virtual screen and sound card that can be watched from outside a browser, on one clock. Linux only."""

import json
import mmap
import multiprocessing
import os
import signal
import struct
import subprocess
import time
from contextlib import ExitStack, contextmanager, suppress

import numpy as np

from tests.support.browsers import CHROMIUM_FLAGS
from tests.support.firefox import PREFERENCES

RATE = 48_000
BLOCK_MS = 2
FIREFOX_PREFERENCES = PREFERENCES | {
    "media.autoplay.default": 0,
    "browser.aboutwelcome.enabled": False,
    "browser.preonboarding.enabled": False,
    "browser.shell.checkDefaultBrowser": False,
    "termsofuse.bypassNotification": True,
}
CHROMIUM = [
    "chromium",
    *CHROMIUM_FLAGS,
    "--autoplay-policy=no-user-gesture-required",
    "--no-first-run",
    "--no-sandbox",
    "--test-type",  # no warning bar over the page
    "--window-size=780,740",
]


@contextmanager
def running(command, **options):
    quiet = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
    with subprocess.Popen(command, process_group=0, **(quiet | options)) as process:
        try:
            yield process
        finally:
            os.killpg(process.pid, signal.SIGTERM)


def _take_priority():
    """Watchers must not wait behind the load, or the rig's delays would be read as the browser's."""
    with suppress(PermissionError):
        os.sched_setscheduler(0, os.SCHED_FIFO, os.sched_param(10))


class Rig(ExitStack):
    def __init__(self, folder):
        super().__init__()
        self.folder = folder
        self.environment = {"PATH": os.environ["PATH"], "HOME": str(folder), "XDG_RUNTIME_DIR": str(folder)}
        self.environment["PULSE_SERVER"] = f"unix:{folder}/sound"

    def switch_on(self):
        screen = ["Xvfb", "-displayfd", "1", "-screen", "0", "800x760x24", "-fbdir", str(self.folder)]
        server = self.enter_context(running(screen, stdout=subprocess.PIPE))
        self.environment["DISPLAY"] = f":{int(server.stdout.readline())}"
        sound = ["pulseaudio", "-n", "--exit-idle-time=-1", "--use-pid-file=no"]
        sound += ["-L", f"module-null-sink sink_name=rig rate={RATE} norewinds=1"]
        sound += ["-L", f"module-native-protocol-unix socket={self.folder}/sound auth-anonymous=1"]
        self.enter_context(running(sound, env=self.environment, preexec_fn=_take_priority))
        for _ in range(100):
            if not (self.folder / "sound").exists():
                time.sleep(0.1)
        with (self.folder / "Xvfb_screen0").open("rb") as file:
            memory = mmap.mmap(file.fileno(), 0, prot=mmap.PROT_READ)
        header = struct.unpack_from(">25I", memory)  # X window dump: a header, a palette, then pixels
        pixels = np.frombuffer(memory, np.uint8, offset=header[0] + 12 * header[19])
        self.screen = pixels.reshape(header[5], header[4], 4)

    def open(self, browser, url, environment):
        profile = self.folder / "profile"
        profile.mkdir()
        if browser == "firefox-esr":
            lines = (
                f'user_pref("{name}", {json.dumps(value)});' for name, value in FIREFOX_PREFERENCES.items()
            )
            (profile / "user.js").write_text("\n".join(lines))
            command = [browser, "--profile", str(profile), "--width", "800", "--height", "760", url]
        else:
            command = [*CHROMIUM, f"--user-data-dir={profile}", f"--app={url}"]
        return self.enter_context(running(command, env=self.environment | environment))

    def find_magenta(self):
        rows, columns = np.nonzero((self.screen[..., :3] == (255, 0, 255)).all(axis=2))
        return int(columns.min()), int(rows.min())

    @contextmanager
    def watching(self, points):
        """Fill the result with each change in the green of `points`, and with the time of each click."""
        forking = multiprocessing.get_context("fork")
        stop, results, seen = forking.Event(), forking.SimpleQueue(), {}
        watchers = [
            forking.Process(target=self._watch_screen, args=(stop, results, points), daemon=True),
            forking.Process(target=self._listen, args=(stop, results), daemon=True),
        ]
        for watcher in watchers:
            watcher.start()
        try:
            yield seen
        finally:
            stop.set()
        seen.update(results.get() for _ in watchers)

    def _watch_screen(self, stop, results, points):
        _take_priority()
        changes, last = [], None
        while not stop.is_set():
            now = [self.screen.item(y, x, 1) for x, y in points]
            if now != last:
                changes.append((1000 * time.monotonic(), *now))
                last = now
            time.sleep(0.001)
        results.put(("screen", np.array(changes)))

    def _listen(self, stop, results):
        _take_priority()
        command = ["parec", "-d", "rig.monitor", "--format=s16le", "--channels=1", f"--rate={RATE}"]
        blocks, arrivals = [], []
        with running(
            [*command, f"--latency-msec={BLOCK_MS}"], env=self.environment, stdout=subprocess.PIPE
        ) as recorder:
            while not stop.is_set():
                blocks.append(os.read(recorder.stdout.fileno(), 65_536))
                arrivals.append(1000 * time.monotonic())
        # The sink hands over a block as it starts to play it. The promptest nearby block fixes the clock.
        starts_ms = np.cumsum([0, *map(len, blocks[:-1])]) / 2 * 1000 / RATE
        clock = np.array(arrivals) - starts_ms
        loud = np.flatnonzero(np.abs(np.frombuffer(b"".join(blocks), "<i2").astype(int)) > 8000) * 1000 / RATE
        clicks = loud[np.diff(loud, prepend=-np.inf) > 100]
        results.put(("clicks", np.array([at + clock[np.abs(starts_ms - at) < 100].min() for at in clicks])))
