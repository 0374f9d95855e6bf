// Discover: learn a graph from the table, say what is known, and learn it again.

import { drawnScene } from "../canvas/stage.js";
import { controls } from "../controls.js";
import { fill, h } from "../dom.js";
import { open } from "../drawing.js";
import { edgeKey } from "../edges.js";
import { commit } from "../history.js";
import {
  bullets,
  button,
  edgeText,
  field,
  folded,
  heading,
  iconButton,
  notice,
  quiet,
  removableChip,
  segments,
  select,
  table,
} from "../parts.js";
import { current, downloads, resultView, shownCode } from "../results.js";
import { differing, state, tried, update } from "../state.js";
import * as study from "../study.js";
import { dropzone } from "./data.js";
import { figures, sheet } from "./findings.js";
import { showTiers, tiers } from "./groups.js";

const MOST_LABELLED = 80;

const BASES = [
  ["drawn", "On the drawn graph"],
  ["learned", "On the learned graph"],
];

const [empty, pairing, knowledge] = [h("div"), h("div"), h("div")];
const settings = controls("search");
const view = resultView(
  "learned",
  { id: "learned", label: "Learning the graph", action: "Learn" },
  findings,
);
const body = h(
  "div",
  h("div.row", h("div.grow", settings.element), view.starter),
  folded("More options, and what you know already", settings.folded, pairing, tiers),
  knowledge,
  view.element,
);
const hasNewNames = differing();
let pointed = null;

const setKnowledge = (patch) => commit({ knowledge: { ...state.knowledge, ...patch } });

/** Add pairs to `required` or `forbidden`, and take them out of the other. */
function know(kind, pairs) {
  const others = (known) =>
    known.filter((pair) => !pairs.some((added) => String(added) === String(pair)));
  const [required, forbidden] = [
    others(state.knowledge.required),
    others(state.knowledge.forbidden),
  ];
  setKnowledge({ required, forbidden, [kind]: [...others(state.knowledge[kind]), ...pairs] });
}

function showPairing() {
  const lagged = state.learned?.value.document.timed && state.learned.value.document.graph.nodes;
  const names = lagged || (study.audit()?.variables ?? []);
  if (!hasNewNames(names)) return;
  const [cause, effect] = ["Cause", "Effect"].map((label, place) =>
    select(label, names, names[place], () => {}),
  );
  const add = (kind) => () => know(kind, [[cause.value, effect.value]]);
  fill(
    pairing,
    h(
      "div.row",
      field("Cause", cause),
      field("Effect", effect),
      button("Require", add("required")),
      button("Forbid", add("forbidden")),
    ),
  );
}

function showKnowledge() {
  const chips = (kind, word) =>
    state.knowledge[kind].map((pair) =>
      removableChip(`${word} ${edgeText([pair[0], "->", pair[1]])}`, () =>
        setKnowledge({ [kind]: state.knowledge[kind].filter((other) => other !== pair) }),
      ),
    );
  const order = state.knowledge.tiers?.map((tier) => tier.join(", ")).join("; then ");
  fill(
    knowledge,
    h("div.chips", chips("required", "Require"), chips("forbidden", "Forbid")),
    order && quiet(`In order of time: ${order}.`),
  );
}

const share = (probability) =>
  typeof probability === "number"
    ? [h("i.share", { "--share": `${100 * probability}%` }), probability.toFixed(2)]
    : "–";

function edgeRow({ edge, lag, strength, probability, mark_probability: asDrawn, why }) {
  const [a, , b] = edge;
  const text = edgeText(edge);
  const point = (at) => () => ((pointed = at), update());
  return [
    h("span", { title: why, onmouseenter: point(edgeKey(edge)), onmouseleave: point(null) }, text),
    strength?.toFixed(2) ?? "",
    probability?.toFixed(2) ?? "–",
    share(asDrawn),
    [
      iconButton(
        "tick",
        `Require ${edgeText([a, "->", b])}`,
        () => know("required", [[a, b]]),
        "small",
      ),
      iconButton(
        "forbid",
        `Forbid ${text}`,
        () =>
          know(
            "forbidden",
            lag
              ? [[a, b]]
              : [
                  [a, b],
                  [b, a],
                ],
          ),
        "small",
      ),
    ],
  ];
}

function findings({ document, sentence, edges, changes, charts, notes }, result) {
  const listed = edges.filter(({ why }) => why).toSorted((a, b) => b.probability - a.probability);
  return [
    notice("good", null, `${sentence}.`),
    h(
      "div.row.wraps",
      button("Use this graph", () => open(document, { tab: "draw" })),
      downloads(result),
    ),
    edges.length > 0 &&
      table("figures", ["Edge", "Strength", "Joined", "As drawn", ""], listed.map(edgeRow)),
    edges.some(({ probability }) => probability !== null) &&
      quiet(
        "Joined is the probability of any edge between the two. As drawn is that of this very edge, with its direction.",
      ),
    edges.length > listed.length &&
      quiet(`These are the first ${listed.length} of ${edges.length} edges.`),
    changes && [h("h2", "Links that change"), figures(charts), sheet(changes, "Links that change")],
    bullets(notes),
    shownCode(result),
  ];
}

/** The scene of the learned graph: the surer an edge, the thicker. */
function learnedScene() {
  const { inputs, value } = state.learned;
  const { graph } = value.document;
  const stale = current("learned") ? "" : ", which is out of date";
  const scene = { id: `learned ${JSON.stringify(graph.positions)}`, graph };
  return {
    ...scene,
    caption: `The learned graph${stale}.`,
    ...tried(() => evidence(inputs, value, stale)),
  };
}

function evidence({ knowledge: { required } }, { edges }, stale) {
  const isRequired = ([a, , b]) => required.some(([cause, effect]) => cause === a && effect === b);
  const hasMarks = edges.some((row) => typeof row.mark_probability === "number");
  const look = ({ edge, probability, mark_probability: asDrawn }) => [
    edgeKey(edge),
    {
      look: [isRequired(edge) && "required", edgeKey(edge) === pointed && "chosen"]
        .filter(Boolean)
        .join(" "),
      label: edges.length <= MOST_LABELLED ? (asDrawn ?? probability)?.toFixed(2) : "",
      thickness: probability === null ? 0 : 0.8 + 2 * probability,
    },
  ];
  const meaning = hasMarks
    ? "of the edge as drawn, with its direction"
    : "of an edge in either direction";
  const isNumbered = edges.some(({ probability }) => probability !== null);
  return {
    edgeLooks: new Map(edges.map(look)),
    legend: required.length ? [["required", "Required"]] : [],
    ...(isNumbered && {
      caption: `The learned graph${stale}. A number is the probability ${meaning}.`,
    }),
  };
}

/** The graph that Ask and Estimate answer on, with whatever they add. */
export const basisScene = (additions = {}) =>
  study.basis() === "learned" ? { ...learnedScene(), ...additions } : drawnScene(additions);

/** The switch between the two graphs. Call `show` on each change. */
export function basisSwitch() {
  const [element, isNew] = [h("div"), differing()];
  const choose = (basis) => commit({ basis });
  const show = () => {
    const basis = state.learned && study.basis();
    if (isNew(basis)) fill(element, basis && h("div.row", segments(BASES, basis, choose)));
  };
  return { element, show };
}

export default {
  id: "discover",
  label: "Discover",
  wide: true,
  element: h(
    "div",
    heading("Learn a graph", "The table suggests edges; correct it with what you know."),
    empty,
    body,
  ),
  refresh(changed) {
    body.hidden = !state.table;
    if (changed("table")) fill(empty, !state.table && dropzone());
    if (changed("knowledge")) showKnowledge();
    settings.show();
    showPairing();
    showTiers(study.audit()?.variables ?? []);
    view.show();
  },
  scene: () => (state.learned ? learnedScene() : drawnScene()),
};
