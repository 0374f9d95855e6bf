// How the treatment was assigned, which says what stands in for a graph.

import { fill, h } from "../dom.js";
import { commit } from "../history.js";
import { counted, quiet, toggle } from "../parts.js";
import { differing, EMPTY_DRAWING, state } from "../state.js";
import * as study from "../study.js";
import { MEASURE_OF, reworded } from "./question.js";

const MOST_DRAWN = 5;
const DESIGNS = {
  observed: [
    "By choice",
    "People or circumstances decided who got it. The answer holds if what you tick includes every common cause of treatment and outcome (no unmeasured confounding).",
  ],
  randomised: [
    "Randomised",
    "It was assigned by lot, so nothing need be ticked. What came before adds precision, and can show who benefits.",
  ],
  "parallel-trends": [
    "Adopted over time",
    "Difference-in-differences: units are followed over time, and some adopt the treatment. Without it, they would have changed as the others did (parallel trends).",
  ],
  continuity: [
    "By a threshold",
    "Regression discontinuity: a running variable decides the treatment at a cutoff, and nothing else changes there.",
  ],
  graph: ["As a graph says", "The graph that is shown decides how the effect can be had."],
};

export const designSwitch = h("div", { id: "design" });
const isNew = differing();

/** The measure follows a design that allows only one. */
function choose(design) {
  const measure = MEASURE_OF[design] ?? (MEASURE_OF[study.design()] && "ATE");
  commit({ design, ...(measure && study.effect() && { query: reworded({ measure }) }) });
}

export function showDesign() {
  const chosen = study.design();
  if (!isNew(chosen)) return;
  const one = ([design, [label]]) => toggle(label, design === chosen, () => choose(design));
  const title = "How was the treatment assigned?";
  fill(
    designSwitch,
    h("h2", title),
    h("div.chips", { role: "group", "aria-label": title }, Object.entries(DESIGNS).map(one)),
    quiet(DESIGNS[chosen][1]),
  );
}

/** What the choices say, as a picture. `open` are the columns that can be ticked. */
export function designScene(open) {
  const [{ x, y }, design] = [study.effect() ?? {}, study.design()];
  const [treatment, outcome] = [x, y].map(study.columnOf);
  if (!treatment || !outcome || treatment === outcome) {
    const caption = "No graph is needed: choose a treatment and an outcome.";
    return { id: "design", graph: EMPTY_DRAWING.graph, caption: state.table && caption };
  }
  const { adjust = [], running, through } = state.estimating;
  const { unit, time } = state.table.options;
  const own = { "parallel-trends": [unit, time], continuity: [running] }[design] ?? [];
  const instrument = design === "observed" && through;
  const taken = [treatment, outcome, instrument, ...own];
  const ticked = open.filter((name) => adjust.includes(name) && !taken.includes(name));
  const covariates = ticked.length > MOST_DRAWN ? [counted(ticked.length, "covariate")] : ticked;
  const above = [...own.filter(Boolean), ...covariates];
  const effects = design === "randomised" ? [outcome] : [treatment, outcome];
  const edges = above.flatMap((name) => effects.map((effect) => [name, "->", effect]));
  const places = above.map((name, at) => [name, [150 * (at - (above.length - 1) / 2), 0]]);
  places.push([treatment, [-130, 190]], [outcome, [130, 190]]);
  edges.push([treatment, "->", outcome]);
  if (instrument && ![treatment, outcome].includes(instrument)) {
    places.push([instrument, [-330, 190]]);
    edges.push([instrument, "->", treatment], [treatment, "<->", outcome]);
  }
  const positions = Object.fromEntries(places);
  const roles = { exposure: [treatment], outcome: [outcome], adjusted: covariates };
  const graph = { ...EMPTY_DRAWING.graph, nodes: Object.keys(positions), edges, positions, roles };
  const caption = "What you have said. An arrow leads from cause to effect.";
  return { id: `design ${JSON.stringify(positions)}`, graph, caption };
}
