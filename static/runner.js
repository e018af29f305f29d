// Plays the server's items in order. It knows nothing of conditions or rules.
import { AudioWatch, Unsuitable } from "./equipment.js";
import { KINDS, TRIALS, WAITING } from "./items/index.js";
import { recall, remember } from "./memory.js";
import { PlaybackError } from "./player.js";
import { tenths } from "./waiting.js";

/** @import { Context, Row } from "./types.js" */

const FAILURES_PER_ITEM = 3;

export class Runner {
  #context;
  #attention;
  #audioWatch;
  #resumed;
  /** Add to this computer's wall clock to get the server's. */
  clockOffsetMs = 0;

  /**
   * @param {Omit<Context, "signal">} context
   * @param {import("./attention.js").Attention} attention
   */
  constructor(context, attention) {
    this.#context = context;
    this.#attention = attention;
    this.#audioWatch = new AudioWatch(context.player, context.setup.maxLatencyMs);
    this.#resumed = context.setup.resuming;
  }

  /**
   * Play one item, again if it breaks off, until it gives a row.
   * @param {{kind: string}} item
   * @param {number} position
   * @returns {Promise<Row>}
   */
  async play(item, position) {
    const { player, setup } = this.#context;
    const isTrial = TRIALS.includes(item.kind);
    // Noted in storage too, so that a play cut off by a reload is counted.
    const began = `began ${setup.memory}`;
    const earlier = recall(began);
    let plays = earlier?.position === position ? earlier.plays : 0;
    player.onStart = () => {
      if (isTrial) remember(began, { position, plays: ++plays });
    };
    await this.#checkAudio();
    const shownAt = performance.now();
    const { onset = shownAt, ...result } = await this.#playThrough(item);
    const resumed = isTrial && this.#resumed;
    if (isTrial) this.#resumed = false;
    // The page's clock may stand still while a computer sleeps; the wall clock does not.
    const onset_ms = tenths(Date.now() - (performance.now() - onset) + this.clockOffsetMs);
    // What is undefined is left out of the upload.
    return {
      position,
      onset_ms,
      rt_ms: isTrial ? undefined : tenths(performance.now() - shownAt),
      latency_ms: player.latencyMs ?? undefined,
      hidden_ms: this.#attention.takeHiddenMs() || undefined,
      interruptions: plays > 1 ? plays - 1 : undefined,
      resumed: resumed || undefined,
      ...result,
    };
  }

  /** @param {{kind: string}} item */
  async #playThrough(item) {
    const { stage, player, note } = this.#context;
    for (let failures = 0; ; ) {
      const waitsAnyway = WAITING.includes(item.kind);
      const paused = this.#attention.signal.aborted && !waitsAnyway;
      if (paused) {
        await stage.tell("paused", "continue");
        this.#attention.regain();
      }
      const signal = this.#attention.signal;
      try {
        if (paused || failures) await player.unlock();
        const result = await KINDS[item.kind](item, { ...this.#context, signal });
        if (waitsAnyway) this.#attention.regain();
        return result;
      } catch (error) {
        if (signal.aborted && error === signal.reason) continue;
        if (!(error instanceof PlaybackError)) throw error;
        note("playback_failure", error.message);
        if (++failures === FAILURES_PER_ITEM) throw error;
        await stage.tell("playback_stopped", "continue");
      }
    }
  }

  async #checkAudio() {
    const { stage, setup, note } = this.#context;
    const trouble = this.#audioWatch.trouble();
    if (!trouble) return;
    note("audio_trouble", trouble);
    if (setup.onAudioTrouble === "stop") throw new Unsuitable(trouble);
    if (setup.onAudioTrouble === "warn") await stage.tell("audio_trouble", "continue");
  }
}
