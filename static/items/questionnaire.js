import { element } from "../stage.js";
import { waitFor } from "../waiting.js";

/** @typedef {{name: string, text: string, choices: string[], long: boolean, required: boolean}} Question */

/**
 * @param {{questions: Question[], limit: number}} item
 * @param {import("../types.js").Context} context
 */
export async function questionnaire({ questions, limit }, { stage, note }) {
  /** @param {Question} question */
  function typed({ name, text, long, required }) {
    const box = long ? element("textarea", { rows: 4 }) : element("input", { type: "text" });
    Object.assign(box, { required, ariaLabel: text, autocomplete: "off" });
    // Not maxlength, which cuts pasted text without a word.
    box.addEventListener("input", () => box.setCustomValidity(box.value.length > limit ? stage.say("too_long", { limit }) : ""));
    box.addEventListener("paste", () => note("paste", `pasted into ${name}`), { once: true });
    return { parts: [box], answer: () => box.value.replaceAll("\0", "").toWellFormed() };
  }

  /** @param {Question} question */
  function chosen({ name, choices, required }) {
    const radios = choices.map((value) => element("input", { type: "radio", name: `q-${name}`, value, required }));
    const parts = radios.map((radio) => element("label", {}, radio, radio.value));
    return { parts, answer: () => radios.find((radio) => radio.checked)?.value ?? "" };
  }

  const fields = questions.map((question) => (question.choices.length ? chosen(question) : typed(question)));
  const sets = questions.map(({ text, required }, index) => {
    const optional = element("span", { className: "muted" }, required ? "" : ` (${stage.say("optional")})`);
    return element("fieldset", {}, element("legend", {}, text, optional), ...fields[index].parts);
  });
  const submit = element("button", {}, stage.say("continue"));
  const form = element("form", {}, ...sets, element("div", { className: "actions" }, submit));
  stage.card(stage.say("questionnaire"), form);
  await waitFor(undefined, (resolve) =>
    form.addEventListener("submit", (event) => {
      event.preventDefault();
      submit.disabled = true;
      resolve(null);
    }),
  );
  return { answers: Object.fromEntries(questions.map(({ name }, index) => [name, fields[index].answer()])) };
}
