// Draw: the graph's text, beside its picture.

import { drawnScene } from "../canvas/stage.js";
import { fill, h } from "../dom.js";
import { type } from "../drawing.js";
import { heading, notice, refusal, table } from "../parts.js";
import { state } from "../state.js";

const keys = (...names) => names.map((name) => [h("kbd", name), " "]);
const GESTURES = [
  ["Add a node", ["Double-click, or ", keys("N")]],
  ["Choose", ["Click, or ", keys("←", "→", "↑", "↓"), "; ", keys("E"), "for its edges"]],
  ["Draw an edge", ["Drag a node's knob, or ", keys("C"), "arrows ", keys("Enter")]],
  ["Hidden cause", ["The same, ending with ", keys("Shift"), "held"]],
  ["Move", ["Drag, or ", keys("Shift"), "and an arrow"]],
  ["Mark a role", keys("T", "O", "A", "H", "S")],
  ["Change an edge", [keys("R"), "reverses it; ", keys("M"), "changes its marks"]],
  ["Rename, delete", keys("Enter", "Delete")],
  ["Zoom, fit", ["Scroll, or ", keys("+", "−", "F")]],
];

const editor = h("textarea", {
  "aria-label": "The graph as text",
  placeholder: "age -> smoking -> weight\nage -> weight",
  spellcheck: false,
  oninput: () => type(editor.value),
});
const fault = h("div");

export default {
  id: "draw",
  label: "Draw",
  element: h(
    "div",
    heading("Draw the graph", "Type it, paste it or draw it. Text and picture stay in step."),
    editor,
    fault,
    h("h2", "In the picture"),
    table("keys", null, GESTURES),
  ),
  refresh(changed) {
    if (!changed("drawing", "offline")) return;
    const { text, unread, cyclic } = state.drawing;
    const error = !(unread && state.offline) && state.drawing.error; // that was of other text
    if (editor.value !== text) editor.value = text;
    editor.setAttribute("aria-invalid", Boolean(error));
    const advice = "It can be drawn and saved, but not reasoned on. Remove or reverse a red edge.";
    fill(
      fault,
      error
        ? refusal(error)
        : cyclic.length > 0 && notice("warning", "The graph has a cycle", advice),
    );
  },
  scene: () => drawnScene(),
};
