"""Keyboards as people have them, and keys as people press them."""

import pytest

CTRL, SHIFT = 2, 8
# For each key on the screen: the character that the layout gives, where that key is, and the modifiers.
LAYOUTS = {
    "caps lock": {"x": ("X", "KeyX", 0), "m": ("M", "KeyM", 0)},
    "shift": {"x": ("X", "KeyX", SHIFT), "m": ("M", "KeyM", SHIFT)},
    "dvorak": {"x": ("x", "KeyB", 0), "m": ("m", "KeyM", 0)},
    "cyrillic": {"x": ("ч", "KeyX", 0), "m": ("ь", "KeyM", 0)},
}


def raw_keyboard(person):
    devtools = person.page.context.new_cdp_session(person.page)

    def strike(key, code, modifiers=0, held=False):
        event = {"key": key, "code": code, "modifiers": modifiers}
        devtools.send("Input.dispatchKeyEvent", {"type": "rawKeyDown", "autoRepeat": held, **event})

    return strike


@pytest.mark.parametrize("layout", LAYOUTS)
def test_f08_both_answers_can_be_given_on_any_layout(lab, context, layout):
    person = lab.arrive(context)
    strike, usual, keys = raw_keyboard(person), person.press, LAYOUTS[layout]
    person.press = lambda key: strike(*keys[key.lower()]) if key.lower() in keys else usual(key)
    person.play()
    rows = [row for row in lab.rows(person) if row["response"]]
    assert [f"a{row['response']}a" for row in rows] == person.answers
    assert {(row["key"], row["key_code"]) for row in rows} == {each[:2] for each in keys.values()}


def test_f08_f09_shortcuts_other_keys_and_held_keys_neither_answer_nor_advance(lab, context):
    person = lab.arrive(context)
    strike, waiting = raw_keyboard(person), person.play_answers(2)
    strike("x", "KeyX", CTRL)
    strike("q", "KeyX")  # where X would be, on Dvorak
    for _ in range(6):
        strike("x", "KeyX", held=True)
    assert person.look() == waiting


def test_f09_a_press_before_the_sound_has_ended_does_not_count(open_lab, context):
    lab = open_lab(timing={"gap_ms": 5, "cross_ms": 0})
    person = lab.arrive(context)
    waiting = person.play_answers(1)
    person.evaluate("probe.dotPending = true")  # holds the page's timers, and so the next gap
    person.act(waiting)
    for key in "xmxm":
        person.press(key)
    person.evaluate("probe.release()")
    assert person.look()["plays"] == waiting["plays"] + 1
    person.play()
    assert [f"a{row['response']}a" for row in lab.rows(person) if row["response"]] == person.answers


def test_f09_holding_space_does_not_pass_the_attention_check(open_lab, context):
    lab = open_lab(fps=10)
    person = lab.arrive(context)
    strike, usual = raw_keyboard(person), person.press
    person.play_answers(1)
    person.press = lambda key: strike(" ", "Space", held=True) if key == "Space" else usual(key)
    person.play()
    assert {row["detected"] for row in lab.rows(person, phase="exposure")} == {"0"}
    drawn = any(each["dot"] for each in person.played)
    assert lab.record(person)["excluded_by"] == ("catch" if drawn else "")


def test_both_headphone_checks_are_scored_from_what_was_played(open_lab, context):
    lab = open_lab(equipment={"headphone_checks": ["antiphase", "huggins"]})
    # Only the start of each sound is played, and the waits around it are cut.
    context.add_init_script("""{
      const start = AudioBufferSourceNode.prototype.start;
      AudioBufferSourceNode.prototype.start = function (when) { start.call(this, when, 0, 0.005); };
      const later = window.setTimeout.bind(window);
      window.setTimeout = (action, ms) => later(action, ms >= 400 && ms <= 1500 ? 0 : ms);
    }""")
    person = lab.arrive(context)
    person.play(lambda want: want["need"] == "answer")
    record = lab.record(person)
    assert (record["antiphase_score"], record["huggins_score"]) == ("6", "6")
