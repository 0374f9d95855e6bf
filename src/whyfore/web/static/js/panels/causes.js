// Root causes: why a variable in some rows differs from the rest of the table.

import { controls } from "../controls.js";
import { fill, h } from "../dom.js";
import { commit } from "../history.js";
import { button, heading, quiet, removableChip } from "../parts.js";
import { current, resultView, shownCode } from "../results.js";
import { differing, state } from "../state.js";
import { dropzone } from "./data.js";
import { basisScene, basisSwitch } from "./discover.js";
import { findings } from "./findings.js";
import { chooseTable } from "./others.js";

const view = resultView(
  "causes",
  { id: "causes", label: "Tracing the difference", action: "Find the root cause" },
  (value, result) => [findings(value, "Contributions"), shownCode(result)],
);
const [empty, other, basis, isNew] = [h("div"), h("div.chips"), basisSwitch(), differing()];
const settings = controls("attributing");
const body = h(
  "div",
  basis.element,
  settings.element,
  other,
  quiet("The table's other rows are the baseline, from which each mechanism is learned."),
  h("div.row", view.starter),
  view.element,
);

function showOther({ unusual, attributing }) {
  other.hidden = attributing.picking !== "table";
  if (!isNew(unusual)) return;
  const choose = () => chooseTable((table) => ({ unusual: table }));
  fill(
    other,
    unusual
      ? removableChip(unusual.name, () => commit({ unusual: null }))
      : button("Choose the table of unusual rows", choose, "", "upload"),
  );
}

export default {
  id: "causes",
  label: "Causes",
  wide: true,
  element: h(
    "div",
    heading(
      "Find a root cause",
      "Why is a variable unusual in some rows? The graph traces the difference to where it began.",
    ),
    empty,
    body,
  ),
  refresh(changed) {
    body.hidden = !state.table;
    if (changed("table")) fill(empty, !state.table && dropzone());
    for (const part of [basis, settings, view]) part.show();
    showOther(state);
  },
  scene() {
    const { target, cause } = current("causes") ?? {};
    const nodeLooks = new Map([
      [target, { look: "asked", note: ["to be explained", "causal"] }],
      [cause, { look: "inner", note: ["likeliest root cause", "biasing"] }],
    ]);
    for (const name of [null, undefined]) nodeLooks.delete(name);
    return basisScene({ nodeLooks });
  },
};
