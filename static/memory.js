// Frames and private windows may refuse storage. It only ever adds safety, so we do without.

/** @param {string} key */
export function recall(key) {
  try {
    return JSON.parse(localStorage.getItem(key) ?? "null");
  } catch {
    return null;
  }
}

/**
 * @param {string} key
 * @param {unknown} value null forgets
 */
export function remember(key, value) {
  try {
    if (value === null) localStorage.removeItem(key);
    else localStorage.setItem(key, JSON.stringify(value));
  } catch {
    // see above
  }
}

/** Where a plain link's unfinished session is noted. The script's address tells studies on one host apart. */
export const UNFINISHED = `unfinished ${new URL(".", import.meta.url).pathname}`;
