// A session from loading to its last row, and each way in which it can stop short.
import { Attention } from "./attention.js";
import { describeDevice, requireCapableBrowser, Unsuitable } from "./equipment.js";
import { tameKeys } from "./keyboard.js";
import { DecodeError, DownloadError, loadMedia } from "./loader.js";
import { remember, UNFINISHED } from "./memory.js";
import { Outbox } from "./outbox.js";
import { PlaybackError, Player } from "./player.js";
import { Runner } from "./runner.js";
import { post, Refusal } from "./server.js";
import { element, Stage } from "./stage.js";
import { sleep, waitFor } from "./waiting.js";
import { offerWithdrawal } from "./withdrawal.js";

/** @import { Media, Setup, Stretch } from "./types.js" */

const SLOW_SAVE_MS = 15_000;

/** @type {Setup} */
const setup = JSON.parse(document.getElementById("setup")?.textContent ?? "");
const tab = crypto.getRandomValues(new Uint32Array(2)).join("-").padEnd(8, "0");
const stage = new Stage(setup);
const outbox = new Outbox(setup, tab, stop);
const attention = new Attention((ms) => note("hidden", `${ms} ms`));
let position = 0;
let notes = 0;
let noted = Promise.resolve();
let stopped = false;

/**
 * Tell the researcher. This never holds up the study.
 * @param {string} kind
 * @param {string} detail
 */
function note(kind, detail) {
  const event = { id: `${tab}-${notes++}`, kind, position, detail: detail.replaceAll(setup.base, "").slice(0, 2000) };
  noted = noted.then(() => post(`${setup.base}/events`, { events: [event] })).catch(() => {});
}

/**
 * Show that we wait for the server, if it takes long enough to notice.
 * @template T
 * @param {() => Promise<T>} work
 * @returns {Promise<T>}
 */
function whileSaving(work) {
  return waitFor(undefined, (resolve, reject, over) => {
    const after = (/** @type {number} */ ms, /** @type {string} */ text) =>
      sleep(ms, over).then(() => stage.card(stage.say("saving"), stage.say(text)), () => {});
    after(300, "saving_text");
    after(SLOW_SAVE_MS, "saving_slow");
    work().then(resolve, reject);
  });
}

/** The server shows the last page at this same address. */
function showEnding() {
  stopped = true;
  scrollTo(0, 0); // a reload keeps the place, which could hide the way back to the recruiter
  location.reload();
}

/** @param {"failed" | "unsuitable"} outcome */
async function leave(outcome) {
  await whileSaving(async () => {
    await outbox.flush();
    await noted;
    await post(`${setup.base}/leave`, { outcome });
  });
  showEnding();
}

/**
 * @param {unknown} error
 * @returns {Promise<void>}
 */
async function stop(error) {
  if (stopped) return;
  const reason = error instanceof Refusal ? error.reason : "";
  if (reason === "ended" || reason === "out_of_order") return showEnding();
  if (error instanceof PlaybackError) return leave("failed").catch(stop);
  if (error instanceof Unsuitable || error instanceof DecodeError) {
    // The session stays open until they end it, since its link may work on another computer.
    note(error instanceof DecodeError ? "media_failure" : "unsuitable", error.message);
    const card = stage.card(null, stage.say("unsuitable"), stage.say("unsuitable_text"));
    return (await stage.choose(card, "retry", "give_up")) === "retry" ? showEnding() : leave("unsuitable").catch(stop);
  }
  stopped = true;
  attention.lose();
  if (reason !== "elsewhere") note("error", String(error));
  const chosen = reason === "elsewhere" ? stage.tell("elsewhere", "continue_here") : stage.tell("error", "retry");
  stage.freeze();
  await chosen;
  location.reload();
}

/**
 * @param {AudioContext} audio
 * @returns {Promise<Media>}
 */
async function load(audio) {
  /** @type {Media} */
  const media = { sounds: new Map(), clips: new Map() };
  for (;;) {
    const bar = element("progress", { max: 1, value: 0, ariaLabel: stage.say("loading") });
    stage.card(null, stage.say("loading"), bar);
    try {
      await loadMedia(setup, audio, media, (share) => (bar.value = share));
      return media;
    } catch (error) {
      if (!(error instanceof DownloadError)) throw error;
      note("media_failure", error.message);
      const card = stage.card(null, stage.say("load_failed"));
      if ((await stage.choose(card, "retry", "give_up")) === "give_up") throw new PlaybackError(error.message);
    }
  }
}

/**
 * @param {boolean} take_over
 * @returns {Promise<Stretch>}
 */
function nextStretch(take_over) {
  return whileSaving(async () => {
    await outbox.flush();
    return post(`${setup.base}/items`, { tab, take_over });
  });
}

async function run() {
  requireCapableBrowser();
  const audio = new AudioContext();
  const player = new Player(audio, stage.canvas, setup.timing.lead_ms);
  const { sounds, clips } = await load(audio);
  const sound = (/** @type {string} */ id) => /** @type {AudioBuffer} */ (sounds.get(id));

  await stage.choose(stage.card(stage.say(setup.resuming ? "welcome_back" : "ready"), stage.say("ready_text")), "start");
  attention.regain();
  // If sound stays locked, the first item that needs it says so and offers another go.
  await player.unlock().catch((error) => note("playback_failure", error.message));
  // Only now: it watches for a change of sound device, and the card above asks for one.
  const runner = new Runner({ setup, stage, player, sound, clips, note }, attention);
  let stretch = await nextStretch(true);
  note("device", describeDevice(audio));
  if (!stretch.ended) outbox.recover(stretch.position);
  if (outbox.unsent) stretch = await nextStretch(false);
  runner.clockOffsetMs = stretch.nowMs - Date.now();

  for (; !stretch.ended; stretch = await nextStretch(false)) {
    position = stretch.position;
    for (const item of stretch.items) {
      stage.progress = position / stretch.total;
      const row = await runner.play(item, position);
      if (stopped) return;
      outbox.add(row);
      position += 1;
    }
  }
  await Promise.race([noted, sleep(2000)]);
  showEnding();
}

tameKeys();
offerWithdrawal(() => attention.lose(), showEnding);
if (setup.anonymous) remember(UNFINISHED, setup.base);
if (window.top !== window) document.getElementById("own-tab")?.removeAttribute("hidden");
addEventListener("beforeunload", (event) => {
  if (outbox.unsent && !stopped) event.preventDefault();
});
addEventListener("pageshow", (event) => {
  if (event.persisted) location.reload();
});
run().catch(stop);
