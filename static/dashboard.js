// Keeps the dashboard's figures fresh. Every page works without it.
import "./busy.js";

const REFRESH_MS = 4000;
const pulse = document.getElementById("pulse");

/** @param {Element} region */
function inUse(region) {
  const selection = getSelection();
  return region.querySelector(":focus-visible, [aria-busy]") || (!selection?.isCollapsed && selection?.containsNode(region, true));
}

/** @param {HTMLElement} light */
async function refresh(light) {
  try {
    if (document.hidden) return;
    const reply = await fetch(location.href, { signal: AbortSignal.timeout(15_000) });
    if (reply.status === 401) return location.reload();
    if (!reply.ok) throw new Error(reply.statusText);
    const fresh = new DOMParser().parseFromString(await reply.text(), "text/html");
    for (const region of document.querySelectorAll("[data-live]")) {
      const next = fresh.getElementById(region.id);
      if (next && !next.isEqualNode(region) && !inUse(region)) region.replaceWith(next);
    }
    show(light, true);
  } catch {
    show(light, false);
  } finally {
    setTimeout(refresh, REFRESH_MS, light);
  }
}

/**
 * @param {HTMLElement} light
 * @param {boolean} live
 */
function show(light, live) {
  const text = live ? "Up to date" : "The server is not answering; these figures are old";
  if (light.textContent !== text) light.textContent = text;
  light.classList.toggle("stale", !live);
}

if (pulse) {
  show(pulse, true);
  setTimeout(refresh, REFRESH_MS, pulse);
}

// A link may carry the secret after "#", which a browser sends to no server.
if (location.hash.startsWith("#secret=")) {
  const secret = decodeURIComponent(location.hash.slice("#secret=".length));
  history.replaceState(null, "", location.pathname + location.search);
  const field = document.getElementById("secret");
  if (field instanceof HTMLInputElement) {
    field.value = secret;
    field.form?.submit();
  }
}
