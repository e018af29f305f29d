import { post } from "./server.js";

/**
 * @param {() => void} onAsk the question now covers the page
 * @param {() => void} onWithdrawn
 */
export function offerWithdrawal(onAsk, onWithdrawn) {
  const dialog = document.querySelector("dialog");
  document.getElementById("withdraw")?.addEventListener("click", () => {
    if (!dialog) return;
    dialog.showModal();
    onAsk();
  });
  dialog?.addEventListener("close", () => {
    // The browser hands focus back to "Withdraw", where Enter or Space would ask again.
    const onward = document.querySelector("main .actions button:enabled") ?? document.querySelector("main > *");
    if (onward instanceof HTMLElement) onward.focus();
  });
  dialog?.querySelector("[value=withdraw]")?.addEventListener("click", async (event) => {
    // The question stays up until the server has answered, so that nobody leaves believing it done.
    event.preventDefault();
    for (const button of dialog.querySelectorAll("button")) button.disabled = true;
    dialog.querySelector(".notice")?.removeAttribute("hidden");
    await post(`${dialog.dataset.base}/leave`, { outcome: "withdrew" });
    onWithdrawn();
  });
}
