// Sound is scheduled on the Web Audio clock, and each picture is chosen by what that clock says is being heard.
import { sleep, tenths, waitFor } from "./waiting.js";

/** @import { Clip } from "./types.js" */
/** @typedef {{frames_shown: number, frames_dropped: number, av_offset_ms: number | null, dot_ms: number | null}} Drawn */

const HUNG_AFTER_MS = 2000;
const REFRESHES_KEPT = 15;
const READINGS_KEPT_MS = 300;

export class PlaybackError extends Error {}

export class Player {
  #audio;
  #canvas;
  #brush;
  #leadMs;
  /** @type {number[]} the latest gaps between refreshes of the screen */
  #refreshesMs = [];
  /** @type {{at: number, toPageMs: number}[]} the latest readings of the audio clock */
  #readings = [];
  /** Called whenever something starts to play. */
  onStart = () => {};

  /**
   * @param {AudioContext} audio
   * @param {HTMLCanvasElement} canvas
   * @param {number} leadMs how far ahead to schedule
   */
  constructor(audio, canvas, leadMs) {
    this.#audio = audio;
    this.#canvas = canvas;
    this.#brush = /** @type {CanvasRenderingContext2D} */ (canvas.getContext("2d"));
    this.#leadMs = leadMs;
  }

  /** Null where the browser does not know: some say 0 for that. */
  get latencyMs() {
    return this.#audio.outputLatency > 0 ? tenths(this.#audio.outputLatency * 1000) : null;
  }

  /** Call from a click. Resolves once the output clock runs; its first readings are zeros. */
  async unlock() {
    this.#audio.resume().catch(() => {});
    const deadline = performance.now() + 2 * HUNG_AFTER_MS;
    for (;;) {
      const { contextTime, performanceTime } = this.#audio.getOutputTimestamp();
      if (this.#audio.state === "running" && contextTime && performanceTime) return;
      if (performance.now() > deadline) throw new PlaybackError(`sound is ${this.#audio.state} and does not start`);
      await sleep(10);
    }
  }

  /**
   * Resolves when the sound has been heard to its end.
   * @param {AudioBuffer} sound
   * @param {AbortSignal} signal
   * @returns {Promise<{onset: number}>} onset is on the page's clock
   */
  playSound(sound, signal) {
    return this.#play(sound, this.#soonestMs(), signal);
  }

  /**
   * @param {AudioBuffer} sound
   * @param {Clip} clip
   * @param {{soundStartMs: number, dot: boolean}} cue
   * @param {AbortSignal} signal
   * @returns {Promise<{onset: number, drawn: Drawn}>}
   */
  async playClip(sound, clip, { soundStartMs, dot }, signal) {
    const firstFrameMs = this.#soonestMs() + Math.max(0, -soundStartMs);
    try {
      return await waitFor(signal, (resolve, reject, over) => {
        const heard = this.#play(sound, firstFrameMs + soundStartMs, over);
        const seen = this.#draw(clip, firstFrameMs, dot, over);
        Promise.all([heard, seen]).then(([{ onset }, { dotAt, ...counts }]) => {
          // Timed on the page's clock, as key presses are, so that no press for the dot can seem to precede it.
          resolve({ onset, drawn: { ...counts, dot_ms: dotAt === null ? null : tenths(dotAt - onset) } });
        }, reject);
      });
    } finally {
      this.#brush.clearRect(0, 0, this.#canvas.width, this.#canvas.height);
    }
  }

  #soonestMs() {
    return this.#audio.currentTime * 1000 + this.#leadMs;
  }

  /**
   * The screen's usual time between refreshes: a median, so that a stall does not count.
   * @param {number} gapMs since the last refresh, or NaN at the first
   */
  #refreshMs(gapMs) {
    if (gapMs > 0) this.#refreshesMs = [gapMs, ...this.#refreshesMs].slice(0, REFRESHES_KEPT);
    const sorted = [...this.#refreshesMs].sort((a, b) => a - b);
    return sorted[(sorted.length - 1) >> 1] ?? 0;
  }

  /** What to add to a time on the audio clock to get when it is heard, on the page's clock. */
  #toPageMs() {
    const { contextTime = 0, performanceTime = 0 } = this.#audio.getOutputTimestamp();
    const at = performance.now();
    let toPageMs = performanceTime - contextTime * 1000;
    // Some browsers' stamps say that sound is heard as it is made: Firefox takes the delay off both times.
    const impliedDelayMs = this.#audio.currentTime * 1000 + toPageMs - at;
    const delayMs = this.latencyMs ?? 0;
    if (impliedDelayMs < delayMs / 2) toPageMs += delayMs;
    // The audio clock moves in jumps, so the smallest difference is the freshest.
    this.#readings = [...this.#readings.filter((reading) => at - reading.at < READINGS_KEPT_MS), { at, toPageMs }];
    return Math.min(...this.#readings.map((reading) => reading.toPageMs));
  }

  /**
   * @param {AudioBuffer} sound
   * @param {number} startMs on the audio clock
   * @param {AbortSignal} signal
   */
  async #play(sound, startMs, signal) {
    const lengthMs = sound.duration * 1000;
    await waitFor(signal, (resolve, reject, over) => {
      const fail = (/** @type {unknown} */ why) => reject(new PlaybackError(String(why)));
      if (this.#audio.state !== "running") return fail(`sound is ${this.#audio.state}`);
      const source = new AudioBufferSourceNode(this.#audio, { buffer: sound });
      source.connect(this.#audio.destination);
      source.addEventListener("ended", resolve);
      // Word that sound has started can come after the state has changed, and is no failure.
      const onChange = () => this.#audio.state !== "running" && fail(`sound became ${this.#audio.state}`);
      this.#audio.addEventListener("statechange", onChange, { signal: over });
      over.addEventListener("abort", () => source.disconnect());
      try {
        source.start(startMs / 1000);
      } catch (error) {
        return fail(error);
      }
      this.onStart();
      const dueMs = startMs + lengthMs - this.#audio.currentTime * 1000;
      sleep(dueMs + HUNG_AFTER_MS, over).then(() => fail("the sound never ended"), () => {});
    });
    // "ended" comes when the sound has been sent, which is before it has been heard.
    const onset = startMs + this.#toPageMs();
    await sleep(Math.min(onset + lengthMs - performance.now(), HUNG_AFTER_MS), signal);
    return { onset };
  }

  /**
   * @param {Clip} clip
   * @param {number} firstFrameMs on the audio clock
   * @param {boolean} withDot
   * @param {AbortSignal} signal
   * @returns {Promise<Omit<Drawn, "dot_ms"> & {dotAt: number | null}>}
   */
  #draw({ frames, fps, dot }, firstFrameMs, withDot, signal) {
    const { width, height } = frames[0];
    if (this.#canvas.width !== width || this.#canvas.height !== height) Object.assign(this.#canvas, { width, height });
    const frameMs = 1000 / fps;
    let current = -1;
    let shown = 0;
    let lateMs = 0;
    /** @type {number | null} */
    let dotAt = null;
    let heldUntilMs = -Infinity;
    let lastRefresh = NaN;
    return waitFor(signal, (resolve, reject, over) => {
      const tick = (/** @type {number} */ refresh) => {
        if (over.aborted) return;
        const refreshMs = Math.min(this.#refreshMs(refresh - lastRefresh), frameMs);
        lastRefresh = refresh;
        // What is drawn now reaches the screen at its next refresh, so draw the frame that is due then.
        const seenAt = Math.max(refresh + refreshMs, performance.now());
        const elapsedMs = seenAt - this.#toPageMs() - firstFrameMs;
        const due = elapsedMs < heldUntilMs ? current : Math.floor(elapsedMs / frameMs);
        if (due >= frames.length) {
          const av_offset_ms = shown ? tenths(lateMs / shown) : null;
          return resolve({ frames_shown: shown, frames_dropped: frames.length - shown, av_offset_ms, dotAt });
        }
        if (due > current) {
          this.#brush.drawImage(frames[due], 0, 0);
          if (withDot && due === dot.frame - 1) {
            this.#brush.fillStyle = "#fff";
            this.#brush.beginPath();
            this.#brush.arc(dot.x * width, dot.y * height, dot.radius * width, 0, 2 * Math.PI);
            this.#brush.fill();
            dotAt = performance.now();
            // A dot drawn late still gets a whole frame's time, or it could be gone before it is seen.
            heldUntilMs = elapsedMs + frameMs - refreshMs / 2;
          }
          current = due;
          shown += 1;
          lateMs += elapsedMs - due * frameMs;
        }
        requestAnimationFrame(tick);
      };
      requestAnimationFrame(tick);
      const lengthMs = firstFrameMs - this.#audio.currentTime * 1000 + frames.length * frameMs;
      sleep(lengthMs + HUNG_AFTER_MS, over).then(() => reject(new PlaybackError("the picture hung")), () => {});
    });
  }
}
