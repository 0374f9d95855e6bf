// Ask: a query's formula and steps, or the witness that it has none.

import { newest } from "../api.js";
import { looks } from "../canvas/stage.js";
import { fill, h, settle, toast } from "../dom.js";
import { commit } from "../history.js";
import {
  braced,
  bullets,
  button,
  counted,
  folded,
  formula,
  heading,
  notice,
  obstacle,
  quiet,
  refusal,
  removableChip,
  select,
  tag,
} from "../parts.js";
import { current, inputsOf, isRunning, resultView } from "../results.js";
import { differing, same, state, update } from "../state.js";
import * as study from "../study.js";
import { basisScene, basisSwitch } from "./discover.js";
import { queryField, starters } from "./query.js";
import { showSources, sources } from "./sources.js";

const VIEWS = [
  ["graph", "Graph"],
  ["worlds", "Multi-world network"],
];
const WITNESS_LEGENDS = {
  hedge: [
    ["inner", "What the answer needs"],
    ["witness", "The hedge that hides it"],
  ],
  ambiguity: [["witness", "The edge that blocks the query"]],
  conflict: [
    ["inner", "Needed at two values at once"],
    ["witness", "Where they meet"],
  ],
};

const HEDGE =
  "A hedge is a set of nodes, tied together by hidden causes, that holds a treatment and a smaller " +
  "such set on the way to the outcome. It proves that two models can fit the same data and differ " +
  "on the query, so more rows would not help.";

const query = queryField();
const [controls, outcome, basis] = [h("div"), h("div", { id: "answer" }), basisSwitch()];
const search = resultView(
  "wayOut",
  {
    id: "remedy",
    label: "Looking for an experiment",
    action: "What would settle it?",
    look: "",
    withdraws: true,
  },
  wayOut,
);
const remedy = h("div", search.starter, search.element);
const [isNewQuestion, hasNewControls] = [differing(), differing()];
let [view, answer, network] = ["graph", null, null];

const question = () => inputsOf("wayOut");

const ask = newest("answer", (found) => {
  answer = found;
  const render = found?.error
    ? ({ error }) => refusal(error)
    : found?.identifiable
      ? proof
      : disproof;
  settle(outcome, found ? render(found) : obstacle(question()));
  chooseView(found?.error || found?.counterfactual ? view : "graph");
});
const askNetwork = newest("worlds", (found) => ((network = found), update()));

function chooseView(chosen) {
  view = chosen;
  askNetwork(view === "worlds" && answer?.counterfactual ? question() : null);
}

async function copy(text, what) {
  await navigator.clipboard.writeText(text).then(
    () => toast(`Copied the ${what}.`),
    () => toast(text),
  );
}

function proof({ query: asked, formula: found, legend, text, latex, steps, stepCount, notes }) {
  const step = ([equation, reason]) => h("li", formula(equation), h("div.quiet", reason));
  const equals = ["math", {}, [["mo", {}, ["="]]]];
  return [
    h(
      "div.card",
      study.shown().graph.edges.length
        ? notice(
            "good",
            "Identifiable",
            "The graph turns the query into a formula in what can be measured.",
          )
        : notice(
            "warning",
            "The graph has no edges",
            "It says that nothing causes anything, and so does this answer. Draw edges, or learn them in Discover.",
          ),
      formula(asked),
      formula([equals, " ", ...found]),
      legend.map(quiet),
      h(
        "div.row",
        button("Copy as text", () => copy(text, "formula"), "small"),
        button("Copy as LaTeX", () => copy(latex, "LaTeX"), "small"),
      ),
    ),
    bullets(notes),
    stepCount > 0 && [
      h("h2", `The derivation, in ${counted(stepCount, "step")}`),
      h("ol.steps", steps.map(step)),
    ],
    stepCount > steps.length &&
      quiet(`These are the first ${steps.length}; "whyfore identify --steps" gives them all.`),
  ];
}

function disproof({ query: asked, witness, notes }) {
  return [
    h("div.card", notice("warning", "Not identifiable", witness.sentence), formula(asked)),
    witness.kind === "hedge" && quiet(HEDGE),
    bullets(notes),
  ];
}

const supposing = (experiments) => commit({ experiments });

/** Only discrete variables have bounds, and only the table can tell whether these are. */
function onBounds() {
  const discrete = study.audit()?.discrete;
  const measured = discrete && answer?.variables?.find((name) => !discrete.includes(name));
  if (measured)
    return ` Bounds would need discrete variables, and the table has no discrete ${measured}.`;
  return discrete ? " Estimate tells whether the table bounds it." : "";
}

function wayOut({ experiments, models }) {
  const suppose = () => supposing([...study.evidence().experiments, ...experiments]);
  const each = experiments.map(braced).join(", and another ");
  const sentence = `${experiments.length > 1 ? "No single experiment was found. One" : "An experiment"} that randomises ${each}.`;
  return [
    h("h2", "What would settle it"),
    experiments.length
      ? h("div.row.centred", h("span.grow", sentence), button("Suppose we had it", suppose))
      : h("p", `No experiment can.${onBounds()}`),
    models.length > 0 &&
      folded(
        "Two models that fit the same data, and differ on the query",
        models.map((text) => h("pre", text)),
      ),
  ];
}

function experimentChips(experiments, names) {
  const replace = (old, ...others) =>
    supposing(experiments.flatMap((each) => (each === old ? others : [each])));
  const add = (name) => {
    if (!experiments.some((each) => same(each, [name]))) supposing([...experiments, [name]]);
  };
  const chip = (set) => {
    const [text, others] = [`do(${set.join(", ")})`, names.filter((name) => !set.includes(name))];
    return [
      removableChip(text, () => replace(set)),
      select(
        `Randomise jointly in ${text}`,
        others,
        "",
        (name) => replace(set, [...set, name]),
        "with…",
      ),
    ];
  };
  return [
    experiments.map(chip),
    select("Add an experiment", names, "", add, experiments.length ? "Add…" : "None"),
  ];
}

/** The table's own variables of two levels count without being named. */
function binaryChips(binary, names) {
  const chip = (name) =>
    binary[name]
      ? tag(name)
      : removableChip(name, () => commit({ binary: state.binary.filter((n) => n !== name) }));
  const add = (name) => commit({ binary: [...state.binary, name] });
  const columns = study.audit()?.variables ?? [];
  const open = names.filter((name) => !Object.hasOwn(binary, name) && !columns.includes(name));
  return [
    Object.keys(binary).map(chip),
    open.length > 0 && select("Has two levels", open, "", add, "Add…"),
  ];
}

function showControls() {
  const { experiments, binary } = study.evidence();
  const names = study.observed(study.shown().graph);
  const mindsLevels = answer?.counterfactual || state.binary.some((name) => names.includes(name));
  controls.hidden = Boolean(study.graph().blocked);
  if (!hasNewControls([experiments, binary, names, starters(), mindsLevels])) return;
  fill(
    controls,
    h(
      "div.chips",
      starters().map(([label, text]) =>
        h("button", { title: text, onclick: () => update({ query: text }) }, label),
      ),
    ),
    h("div.chips", h("span.quiet", "Experiments at hand"), experimentChips(experiments, names)),
    mindsLevels && h("div.chips", h("span.quiet", "Two levels"), binaryChips(binary, names)),
  );
}

function drawnWitness({ kind, inner, outer, edges }) {
  const nodes = [
    ...outer.map((name) => [name, { look: "outer" }]),
    ...inner.map((name) => [name, { look: "inner" }]),
  ];
  return {
    nodeLooks: new Map(nodes),
    edgeLooks: new Map(looks(edges, "witness")),
    legend: nodes.length ? WITNESS_LEGENDS[kind] : [],
  };
}

export default {
  id: "ask",
  label: "Ask",
  wide: true,
  element: h(
    "div",
    heading(
      "Ask the graph",
      "Can data answer this question? Ask about an association, an intervention or a counterfactual.",
    ),
    query.element,
    basis.element,
    controls,
    sources,
    outcome,
    remedy,
  ),
  refresh() {
    const inputs = question();
    if (isNewQuestion([inputs, state.offline])) {
      outcome.setAttribute("aria-busy", true);
      ask(inputs.blocked ? null : inputs);
    }
    for (const part of [query, basis, search]) part.show();
    showControls();
    showSources();
    remedy.hidden = !answer?.witness || Boolean(inputs.blocked);
    search.starter.hidden = isRunning("wayOut") || Boolean(current("wayOut"));
  },
  scene() {
    const views = answer?.counterfactual && { options: VIEWS, chosen: view, choose: chooseView };
    if (network?.graph) {
      const nodeLooks = new Map(network.asked.map((name) => [name, { look: "asked" }]));
      return {
        id: `worlds ${network.graph.nodes}`,
        views,
        nodeLooks,
        legend: [["asked", "In the query"]],
        ...network,
      };
    }
    return basisScene({
      views,
      ...(network?.error && { caption: network.error }),
      ...(answer?.witness && drawnWitness(answer.witness)),
    });
  },
};
