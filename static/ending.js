import { recall, remember, UNFINISHED } from "./memory.js";
import { offerWithdrawal } from "./withdrawal.js";

if (recall(UNFINISHED) === location.pathname) remember(UNFINISHED, null);
const memory = document.getElementById("ending")?.dataset.memory;
remember(`rows ${memory}`, null);
remember(`began ${memory}`, null);
offerWithdrawal(() => {}, () => location.reload());
