// What the graph implies whatever is adjusted for: sets, instruments and independencies.

import { newest } from "../api.js";
import { h, settle } from "../dom.js";
import { setRole } from "../edits.js";
import { braced, button, folded, independence, line, quiet, refusal, tag } from "../parts.js";
import { differing, state } from "../state.js";
import { drawn } from "../study.js";

const MOST_UNFOLDED = 6;

const PARTS = ["sets", "detours", "independencies", "verma"];
const [sets, detours, claims, constraints] = PARTS.map((id) => h("div", { id }));
export const implications = h("div", sets, detours, claims, constraints);
const isNew = differing();

function section(title, found, none, row, gloss) {
  if (!found) return null;
  const list = (items) => h("div.list", items.map(row));
  const [first, rest] = [found.items.slice(0, MOST_UNFOLDED), found.items.slice(MOST_UNFOLDED)];
  const further = found.more && quiet("There are further ones, which Python lists.");
  return [
    h("h2", title),
    gloss && first.length > 0 && quiet(gloss),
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
  const none = "The graph implies none.";
  settle(sets, error && refusal(error), adjustment && adjustmentSection(adjustment));
  settle(
    claims,
    section("Implied independencies", independencies, none, (claim) =>
      line(independence(...claim)),
    ),
  );
  askDetours(answer && !error ? asked : null);
});

const askDetours = newest("detours", (answer) => {
  const { frontdoor, instruments, direct, verma } = answer ?? {};
  const instrument = ([name, given]) =>
    line(given.length ? `${name}, given ${given.join(", ")}` : name);
  settle(
    detours,
    section(
      "Sets for the direct effect",
      direct,
      "No adjustment gives the controlled direct effect.",
      (names) => line(braced(names)),
      "These hold the mediators too, and give the controlled direct effect (CDE).",
    ),
    frontdoor?.items.some((names) => names.length) &&
      section("Front-door sets", frontdoor, "", (names) => line(braced(names))),
    section("Instruments", instruments, "The graph has none for this effect.", instrument),
  );
  settle(
    constraints,
    verma?.items.length > 0 &&
      section(
        "Verma constraints",
        verma,
        "",
        (text) => line(text),
        "Independencies that appear once the variables in do(…) are weighted as if randomised.",
      ),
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
