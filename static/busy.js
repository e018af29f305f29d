// Packing a large study, or paying one, takes a while. The button that was pressed says so until it is done.

/**
 * A plain form would give no sign of when its file has come.
 * @param {HTMLFormElement} form
 * @param {HTMLElement} button
 */
async function download(form, button) {
  const trouble = /** @type {HTMLElement} */ (document.getElementById("download-trouble"));
  trouble.textContent = "";
  try {
    const reply = await fetch(form.action, { method: "POST", body: new FormData(form, button) });
    if (reply.status === 401) return location.reload();
    const name = /filename="?([^";]+)/.exec(reply.headers.get("Content-Disposition") ?? "")?.[1];
    if (!name) {
      const page = new DOMParser().parseFromString(await reply.text(), "text/html");
      throw new Error(page.querySelector("main p")?.textContent ?? `The server answered ${reply.status}.`);
    }
    const href = URL.createObjectURL(await reply.blob());
    Object.assign(document.createElement("a"), { href, download: name }).click();
    setTimeout(() => URL.revokeObjectURL(href), 60_000);
  } catch (error) {
    trouble.textContent = `The download failed. ${/** @type {Error} */ (error).message}`;
  } finally {
    button.ariaBusy = null;
  }
}

addEventListener("submit", (event) => {
  const form = /** @type {HTMLFormElement} */ (event.target);
  const button = event.submitter;
  if (!button) return;
  if (button.ariaBusy) return event.preventDefault();
  button.ariaBusy = "true";
  if (form.matches(".downloads")) {
    event.preventDefault();
    download(form, button);
  }
});

// Going back can bring a page up as it was left.
addEventListener("pageshow", () => {
  for (const button of document.querySelectorAll("[aria-busy]")) button.ariaBusy = null;
});
