import { recall, remember, UNFINISHED } from "./memory.js";
import { offerWithdrawal } from "./withdrawal.js";

if (recall(UNFINISHED) === location.pathname) remember(UNFINISHED, null);
remember(`rows ${location.pathname}`, null);
remember(`began ${location.pathname}`, null);
offerWithdrawal(() => {}, () => location.reload());
