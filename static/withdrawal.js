import { post } from "./server.js";

/**
 * @param {() => void} onAsk the question now covers the page
 * @param {() => void} onWithdrawn
 */
export function offerWithdrawal(onAsk, onWithdrawn) {
  const dialog = document.querySelector("dialog");
  document.getElementById("withdraw")?.addEventListener("click", () => {
    if (!dialog) return;
    dialog.returnValue = "";
    dialog.showModal();
    onAsk();
  });
  dialog?.addEventListener("close", async () => {
    // The browser hands focus back to "Withdraw", where Enter or Space would ask again.
    const onward = document.querySelector("main .actions button:enabled") ?? document.querySelector("main > *");
    if (onward instanceof HTMLElement) onward.focus();
    if (dialog.returnValue !== "withdraw") return;
    await post(`${dialog.dataset.base}/leave`, { outcome: "withdrew" });
    onWithdrawn();
  });
}
