// The distributions at hand, for Ask. With none, that is the joint of the observed nodes.

import { fill, h } from "../dom.js";
import { commit } from "../history.js";
import { removableChip } from "../parts.js";
import { differing, state } from "../state.js";
import * as study from "../study.js";

const [chips, isNew] = [h("span.listed"), differing()];
const input = h("input", { "aria-label": "Add a distribution", spellcheck: false, onchange: add });
const label = h("span.quiet", "Distributions at hand");
export const sources = h("div.chips.source", label, chips, input);

function add() {
  const text = input.value.trim();
  input.value = "";
  if (text && !state.sources.includes(text)) commit({ sources: [...state.sources, text] });
}

export function showSources() {
  const listed = state.sources;
  sources.hidden = Boolean(study.graph().blocked);
  if (!isNew(listed)) return;
  const remove = (text) => () => commit({ sources: listed.filter((other) => other !== text) });
  input.placeholder = listed.length ? "Add another…" : "The joint; or type P(Y | do(X), S=1)";
  fill(
    chips,
    listed.map((text) => removableChip(text, remove(text))),
  );
}
