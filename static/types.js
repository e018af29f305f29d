/**
 * What the server sends, and what goes back to it.
 *
 * @typedef {{frame: number, x: number, y: number, radius: number}} Dot
 * @typedef {{frameBytes: number[], fps: number, dot: Dot}} ClipLayout
 * @typedef {{frames: ImageBitmap[], fps: number, dot: Dot}} Clip
 * @typedef {{sounds: Map<string, AudioBuffer>, clips: Map<string, Clip>}} Media
 *
 * @typedef {object} Setup
 * @property {string} base
 * @property {string} reference
 * @property {string} memory the session's name in this browser's storage
 * @property {boolean} resuming
 * @property {boolean} anonymous
 * @property {Record<string, string>} words
 * @property {{gap_ms: number, cross_ms: number, after_exposure_ms: number, feedback_ms: number, lead_ms: number}} timing
 * @property {number} maxLatencyMs
 * @property {"warn" | "flag" | "stop"} onAudioTrouble
 * @property {string[]} keys left, then right
 * @property {string[]} labels left, then right
 * @property {boolean} dots
 * @property {string[]} sounds
 * @property {Record<string, ClipLayout>} clips
 *
 * @typedef {{ended: boolean, nowMs: number, position: number, total: number, items: {kind: string}[]}} Stretch
 * @typedef {{position: number} & Record<string, unknown>} Row
 *
 * @typedef {{onset?: number} & Record<string, unknown>} Result what an item adds to its row; `onset` is on the page's clock
 *
 * @typedef {object} Context what an item is played with
 * @property {Setup} setup
 * @property {import("./stage.js").Stage} stage
 * @property {import("./player.js").Player} player
 * @property {(id: string) => AudioBuffer} sound
 * @property {Map<string, Clip>} clips
 * @property {(kind: string, detail: string) => void} note
 * @property {AbortSignal} signal aborted when the listener can no longer see the trial
 */
export {};
