import { recall, remember } from "./memory.js";
import { post, Refusal } from "./server.js";

/** @import { Row } from "./types.js" */

const ROWS_PER_REQUEST = 200;

/** Rows wait here, and in the browser's storage, until the server has committed them. */
export class Outbox {
  /** @type {Row[]} */
  #rows = [];
  /** @type {Promise<void> | null} */
  #sending = null;
  #address;
  #key;
  #tab;
  #onRefusal;

  /**
   * @param {import("./types.js").Setup} setup
   * @param {string} tab
   * @param {(error: unknown) => void} onRefusal
   */
  constructor({ base, memory }, tab, onRefusal) {
    this.#address = `${base}/rows`;
    this.#key = `rows ${memory}`;
    this.#tab = tab;
    this.#onRefusal = onRefusal;
    addEventListener("pagehide", () => {
      // A browser refuses a beacon of over 64 KiB whole.
      for (let most = Math.min(this.#rows.length, ROWS_PER_REQUEST); most; most >>= 1) {
        const body = JSON.stringify({ tab, rows: this.#rows.slice(0, most) });
        if (navigator.sendBeacon(this.#address, new Blob([body], { type: "application/json" }))) return;
      }
    });
  }

  get unsent() {
    return this.#rows.length > 0;
  }

  /**
   * Take up what an earlier page left unsent.
   * @param {number} position how far the server has got
   */
  recover(position) {
    /** @type {Row[]} */
    const left = (recall(this.#key) ?? []).filter((/** @type {Row} */ row) => row.position >= position);
    if (left[0]?.position === position) this.add(...left);
  }

  /** @param {Row[]} rows */
  add(...rows) {
    this.#rows.push(...rows);
    remember(this.#key, this.#rows);
    if (this.#sending) return;
    this.#sending = this.#send();
    this.#sending.catch(this.#onRefusal);
  }

  async flush() {
    await this.#sending;
  }

  async #send() {
    let most = ROWS_PER_REQUEST;
    while (this.unsent) {
      const rows = this.#rows.slice(0, most);
      try {
        const { position } = await post(this.#address, { tab: this.#tab, rows });
        this.#rows = this.#rows.filter((row) => row.position >= position);
        remember(this.#key, this.unsent ? this.#rows : null);
      } catch (error) {
        const reason = error instanceof Refusal ? error.reason : "";
        const ourFault = reason === "too_large" || reason === "invalid";
        // Halving saves every row ahead of one that cannot be stored; after a reload, that one is played again.
        most = Math.floor(rows.length / 2);
        if (ourFault && most) continue;
        if (ourFault) remember(this.#key, null);
        throw error;
      }
    }
    this.#sending = null;
  }
}
