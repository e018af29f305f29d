import { element } from "../stage.js";

/**
 * @param {{html?: string, title?: string, text?: string}} item `html` is the server's rendering of Markdown
 * @param {import("../types.js").Context} context
 */
export async function page({ html, title = "", text = "" }, { stage }) {
  await stage.choose(stage.card(title, html === undefined ? text : element("div", { innerHTML: html })), "continue");
  return {};
}
