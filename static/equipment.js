// Whether this browser and device can play the study.

export class Unsuitable extends Error {}

export function requireCapableBrowser() {
  const needs = {
    "Web Audio with an output clock": globalThis.AudioContext?.prototype.getOutputTimestamp,
    "image decoding": globalThis.createImageBitmap,
    "request time-outs": AbortSignal.timeout,
    "Unicode repair": "".toWellFormed,
  };
  for (const [name, present] of Object.entries(needs)) {
    if (!present) throw new Unsuitable(`the browser lacks ${name}`);
  }
  // Safari's output clock ran at the wrong speed until 2024. It gained outputLatency only after that was put right.
  if (navigator.vendor.startsWith("Apple") && !("outputLatency" in AudioContext.prototype)) {
    throw new Unsuitable("an old release of Safari");
  }
  if (matchMedia("(pointer: coarse)").matches && !matchMedia("(any-pointer: fine)").matches) {
    throw new Unsuitable("a phone or tablet");
  }
}

/** @param {AudioContext} audio */
export function describeDevice(audio) {
  return `${navigator.userAgent}; window ${innerWidth}x${innerHeight}; ${audio.sampleRate} Hz`;
}

/** Notices a long output delay, once, and each change of sound device. */
export class AudioWatch {
  #changed = false;
  #delayNoticed = false;
  #player;
  #maxLatencyMs;

  /**
   * @param {import("./player.js").Player} player
   * @param {number} maxLatencyMs
   */
  constructor(player, maxLatencyMs) {
    this.#player = player;
    this.#maxLatencyMs = maxLatencyMs;
    navigator.mediaDevices?.addEventListener("devicechange", () => (this.#changed = true));
  }

  /** What has gone wrong since the last call, if anything. */
  trouble() {
    if (this.#changed) {
      this.#changed = false;
      return "the sound device changed";
    }
    const latencyMs = this.#player.latencyMs ?? 0;
    if (this.#delayNoticed || latencyMs <= this.#maxLatencyMs) return null;
    this.#delayNoticed = true;
    return `the output delay is ${latencyMs} ms`;
  }
}
