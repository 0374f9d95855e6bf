// What the graph implies whatever is adjusted for: sets, instruments and independencies.

import { newest } from "../api.js";
import { h, settle } from "../dom.js";
import { setRole } from "../edits.js";
import { braced, button, folded, independence, line, quiet, refusal, tag } from "../parts.js";
import { differing, state } from "../state.js";
import { drawn } from "../study.js";

const MOST_UNFOLDED = 6;

const [sets, detours, claims] = ["sets", "detours", "independencies"].map((id) => h("div", { id }));
export const implications = h("div", sets, detours, claims);
const isNew = differing();

function section(title, found, none, row) {
  if (!found) return null;
  const list = (items) => h("div.list", items.map(row));
  const [first, rest] = [found.items.slice(0, MOST_UNFOLDED), found.items.slice(MOST_UNFOLDED)];
  const further = found.more && quiet("There are further ones, which Python lists.");
  return [
    h("h2", title),
    first.length ? list(first) : quiet(found.reason ?? none),
    rest.length ? folded(`${rest.length} more`, list(rest), further) : further,
  ];
}

function adjustmentSection({ optimal: [best] = [], optimalIsMinimal, ...found }) {
  const isBest = (names) => JSON.stringify(names) === JSON.stringify(best);
  const items = [...(best ? [best] : []), ...found.items.filter((names) => !isBest(names))];
  const row = (names) =>
    line(
      names.length ? braced(names) : "No adjustment is needed",
      isBest(names) && tag("optimal: least variance", "good"),
      (!isBest(names) || optimalIsMinimal) && tag("minimal"),
      button("Use", () => setRole("adjusted", names), "small"),
    );
  return section("Adjustment sets", { ...found, items }, "None.", row);
}

const askImplications = newest("implications", (answer, asked) => {
  const { error, adjustment, independencies } = answer ?? {};
  const none = "The graph implies none, so no data can contradict it.";
  settle(sets, error && refusal(error), adjustment && adjustmentSection(adjustment));
  settle(
    claims,
    section("Implied independencies", independencies, none, (claim) =>
      line(independence(...claim)),
    ),
  );
  askDetours(adjustment ? asked : null);
});

const askDetours = newest("detours", (answer) => {
  const { frontdoor, instruments } = answer ?? {};
  const instrument = ([name, given]) =>
    line(given.length ? `${name}, given ${given.join(", ")}` : name);
  settle(
    detours,
    frontdoor?.items.some((names) => names.length) &&
      section("Front-door sets", frontdoor, "", (names) => line(braced(names))),
    section("Instruments", instruments, "The graph has none for this effect.", instrument),
  );
});

export function showImplications() {
  const { graph, cyclic } = state.drawing;
  const inputs = drawn();
  const about = { ...graph, positions: null, roles: { ...graph.roles, adjusted: null } };
  if (!isNew([about, inputs.blocked, state.offline])) return;
  for (const part of implications.children) part.setAttribute("aria-busy", true);
  askImplications(inputs.blocked || cyclic.length ? null : inputs);
}
