// The question in plain choices: treatment, outcome, measure and population. They hold nothing of
// their own, but read and write the query's text.

import { newest } from "../api.js";
import { situation } from "../controls.js";
import { fill, h } from "../dom.js";
import { commit } from "../history.js";
import { field } from "../parts.js";
import { differing, state, update } from "../state.js";
import * as study from "../study.js";

const MEASURES = {
  ATE: "Average effect (ATE)",
  ATT: "On the treated (ATT)",
  ATC: "On the controls (ATC)",
  RR: "Ratio of risks or means (RR)",
  OR: "Odds ratio (OR)",
  RMST: "Survival time (RMST)",
};

export const question = h("div", { id: "question" });
const [isNew, hasNewSituation] = [differing(), differing()];
let populations = [];

const askPopulations = newest("populations", (answer) => {
  populations = answer?.populations ?? [];
  update();
});

/** The query with some of its parts changed. One of another form is begun afresh. */
export function reworded(patch) {
  const { measure, x, y, among } = { measure: "ATE", x: "", y: "", ...study.effect(), ...patch };
  return `${measure}(${x}, ${y}${among ? ` | ${among}` : ""})`;
}

/** Parallel trends give the effect on the treated alone, and a threshold the one at its cutoff. */
export const MEASURE_OF = { "parallel-trends": "ATT", continuity: "ATE" };

function measures({ x, y }) {
  const only = MEASURE_OF[study.design()];
  if (only) return [only];
  const { binary = {}, discrete = [] } = state.audit ?? {};
  const [treatment, outcome] = [x, y].map(study.columnOf);
  const [hasArms, isTimed] = [discrete.includes(treatment), Boolean(state.estimating.duration)];
  const odds = Object.hasOwn(binary, outcome) || isTimed;
  const applies = { ATE: true, ATT: hasArms, ATC: hasArms, RR: hasArms, OR: hasArms && odds };
  return Object.keys(MEASURES).filter((name) => applies[name] ?? isTimed);
}

/** `pairs` are [value, label]. A value that the query has and the list lacks is shown as it is. */
function part(label, pairs, chosen = "", choose) {
  const all = pairs.some(([value]) => value === chosen) ? pairs : [...pairs, [chosen, chosen]];
  const options = all.map(([value, text]) => h("option", { value }, text));
  const onchange = ({ target }) => commit({ query: reworded(choose(target.value)) });
  return field(label, h("select", { "aria-label": label, value: chosen, onchange }, options));
}

/** What a query can name, as [spelling, name]. On a time-series graph, that is a lagged node. */
function askable() {
  const paired = (names = [], spellings) => names.map((name, at) => [spellings[at], name]);
  const columns = paired(state.audit?.variables, state.audit?.spellings);
  const { graph, spellings, timed } = study.shown();
  if (study.design() !== "graph" || !timed) return columns;
  const sustained = state.table?.options.unit ? columns : [];
  return [...sustained, ...paired(study.observed(graph), spellings)];
}

export function showQuestion() {
  const { search: _, attributing: __, estimating: ___, ...now } = situation();
  if (hasNewSituation(now)) askPopulations(state.table && now);
  const variables = askable();
  const asked = study.effect() ?? {};
  const kinds = measures(asked);
  if (!isNew([variables, asked, kinds, populations])) return;
  const names = [["", "Choose…"], ...variables];
  // One variable cannot be both, so choosing the other's swaps them.
  const role = (label, own, other) =>
    part(label, names, asked[own], (name) => ({
      measure: MEASURE_OF[study.design()] ?? asked.measure ?? "ATE",
      [own]: name,
      ...(name === asked[other] && { [other]: asked[own] }),
    }));
  const labelled = kinds.map((name) => [name, MEASURES[name]]);
  const whom = [["", "All the rows together"], ...populations];
  fill(
    question,
    h(
      "div.controls",
      role("Treatment", "x", "y"),
      role("Outcome", "y", "x"),
      asked.x &&
        asked.y && [
          part("Measure", labelled, asked.measure, (measure) => ({ measure })),
          (populations.length > 0 || Boolean(asked.among)) &&
            part("Answer for", whom, asked.among, (among) => ({ among })),
        ],
    ),
  );
}
