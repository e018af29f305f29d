"""The player's reading of the audio clock, with both clocks held still."""

import pytest

ONSET = """async (stampedAt) => {
  const scripts = document.querySelector("script[type=module][src]").src;
  const { Player } = await import(new URL("player.js", scripts));
  const audio = new AudioContext();
  const player = new Player(audio, document.createElement("canvas"), 0);
  await player.unlock();
  const currentTime = audio.currentTime;
  Object.defineProperties(audio, { currentTime: { value: currentTime }, outputLatency: { value: 0.25 } });
  audio.getOutputTimestamp = () => ({ contextTime: currentTime - 0.25, performanceTime: stampedAt });
  performance.now = () => 10_000;
  return (await player.playSound(audio.createBuffer(1, 128, 48_000), new AbortController().signal)).onset;
}"""


@pytest.mark.parametrize("stamped_at", [10_000, 9_750], ids=["as Chromium stamps it", "as Firefox stamps it"])
def test_the_outputs_delay_is_counted_once(lab, context, stamped_at):
    person = lab.arrive(context)
    person.look()
    assert person.view.evaluate(ONSET, stamped_at) == pytest.approx(10_250)
