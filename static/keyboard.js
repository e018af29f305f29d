import { waitFor } from "./waiting.js";

/**
 * Which of `keys` a press is, or -1. The character decides, as printed on a Dvorak or AZERTY keyboard.
 * Where the layout has no Latin letters, or the digits need Shift, the key's place decides.
 * @param {KeyboardEvent} event
 * @param {string[]} keys
 */
export function whichKey(event, keys) {
  if (event.repeat || event.ctrlKey || event.metaKey || event.altKey) return -1;
  const typed = keys.indexOf(event.key.toLowerCase());
  if (typed >= 0) return typed;
  const latin = /^[\x20-\x7e]$/.test(event.key);
  return keys.findIndex((key) => event.code === `Digit${key}` || (!latin && event.code === `Key${key.toUpperCase()}`));
}

/**
 * @param {string[]} keys
 * @param {AbortSignal} [signal]
 * @returns {Promise<{choice: number, event: KeyboardEvent}>}
 */
export function nextPress(keys, signal) {
  const since = performance.now();
  return waitFor(signal, (resolve, _, over) => {
    const listen = (/** @type {KeyboardEvent} */ event) => {
      const choice = whichKey(event, keys);
      // A busy page can be handed a press that was made before it asked.
      if (choice < 0 || event.timeStamp < since - 1 || document.querySelector("dialog[open]")) return;
      event.preventDefault();
      resolve({ choice, event });
    };
    addEventListener("keydown", listen, { signal: over });
  });
}

/** A held key must not click through pages, and Space must not scroll the face out of view. */
export function tameKeys() {
  addEventListener("keydown", (event) => {
    const target = /** @type {Element} */ (event.target);
    const heldOnButton = event.repeat && target.matches("button") && [" ", "Enter"].includes(event.key);
    if (heldOnButton || (event.key === " " && target.matches("body, .trial"))) event.preventDefault();
  });
}
