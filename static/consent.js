// A plain link carries no id, so only this browser can know of a session left unfinished.
import { recall, UNFINISHED } from "./memory.js";

const notice = document.getElementById("earlier-run");
const address = recall(UNFINISHED);
if (notice && address) {
  notice.querySelector("a")?.setAttribute("href", address);
  notice.hidden = false;
}
