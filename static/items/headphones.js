import { nextPress } from "../keyboard.js";
import { element } from "../stage.js";
import { sleep, waitFor } from "../waiting.js";

/**
 * Three sounds, then a choice of one.
 * @param {{sounds: string[], question: string, gapMs: number}} item
 * @param {import("../types.js").Context} context
 */
export async function headphones({ sounds, question, gapMs }, { stage, player, sound, signal }) {
  const numbers = sounds.map((_, index) => String(index + 1));
  const buttons = numbers.map((number) => element("button", { className: "plain", disabled: true }, number));
  stage.card(question, stage.say("headphones_keys"), element("div", { className: "actions intervals" }, ...buttons));
  for (const [index, id] of sounds.entries()) {
    await sleep(gapMs, signal);
    buttons[index].classList.add("sounding");
    await player.playSound(sound(id), signal);
    buttons[index].classList.remove("sounding");
  }
  const choice = await waitFor(signal, (resolve, reject, over) => {
    buttons.forEach((button, index) => Object.assign(button, { disabled: false, onclick: () => resolve(index) }));
    nextPress(numbers, over).then((press) => resolve(press.choice), reject);
  });
  return { choice };
}
