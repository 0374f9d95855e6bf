// The cycle meter: a weighted graph to play with, and h(W), the smooth measure of its cycles.

import { newest } from "../api.js";
import { fill, h, toast } from "../dom.js";
import { edgeKey } from "../edges.js";
import { commit } from "../history.js";
import { button, edgeText, heading, quiet, refusal, segments } from "../parts.js";
import { EMPTY_DRAWING, state, update } from "../state.js";
import * as study from "../study.js";

const KINDS = [
  ["exp", "Exponential"],
  ["poly", "Polynomial"],
  ["logdet", "Log-determinant"],
];
const FORMULAS = {
  exp: () => "tr exp(W ◦ W) − d",
  poly: () => ["tr (I + W ◦ W / d)", h("sup", "d"), " − d"],
  logdet: () => "−log det(I − W ◦ W)",
};
const SYMBOLS = [
  ["W", "The matrix of weights below, with 0 where there is no edge."],
  ["d", "The number of nodes."],
  ["W ◦ W", "The Hadamard product, entry by entry. It squares each weight, so none cancel."],
  ["tr, det, I", "The trace (the diagonal's sum), the determinant and the identity matrix."],
];
const LONGEST_HEADING = 3; // a column with a longer name is headed by its row's number
const LARGEST_WEIGHT = 2;

const link = (from, to, on = true) => ({ from, to, on, weight: 1 });
const USUAL = {
  kind: "exp",
  names: ["A", "B", "C", "D"],
  places: [
    [0, 0],
    [240, 0],
    [240, 200],
    [0, 200],
  ],
  links: [link(0, 1), link(1, 2), link(2, 0), link(2, 3), link(3, 0, false)],
};

const [kinds, readout, walks, matrix, sliders] = [
  h("div"),
  h("div", { id: "reading", role: "status" }),
  h("div.gauge", { id: "walks" }),
  h("div.matrix"),
  h("div.gauge.weights"),
];
let [reading, graph, slidersFor] = [null, null, null];

const meter = () => state.meter ?? USUAL;
const set = (patch, how) => commit({ meter: { ...meter(), ...patch } }, how);
const linkAt = (from, to) => meter().links.find((each) => each.from === from && each.to === to);
const edgeOf = ({ from, to }) => [meter().names[from], "->", meter().names[to]];
const isCyclic = ({ from, to }) => reading?.cyclic?.some(([a, b]) => a === from && b === to);
const decimals = (number) =>
  number === null ? "∞" : number < 1e6 ? number.toFixed(6) : number.toExponential(3);

function change(from, to, patch) {
  const { links } = meter();
  const old = linkAt(from, to);
  set(
    {
      links: old
        ? links.map((each) => (each === old ? { ...old, ...patch } : each))
        : [...links, link(from, to)],
    },
    { typing: "weight" in patch },
  );
}

const flip = (from, to) => change(from, to, { on: !linkAt(from, to)?.on });

const ask = newest("meter", (answer) => {
  reading = answer;
  fill(readout, answer.error ? refusal(answer.error) : headline(answer));
  fill(walks, !answer.error && gauges(answer));
  showMatrix();
  update();
});

function gauges({ terms, rest }) {
  const rows = [...terms.map(([length, term]) => [`Length ${length}`, term]), ["Longer", rest]];
  const most = Math.max(...terms.map(([, term]) => term), rest ?? 0, 1e-12);
  const gauge = ([label, term]) => [
    h("span.quiet", label),
    h("div.bar", { "--share": `${100 * Math.min((term ?? most) / most, 1)}%` }),
    h("span", decimals(term)),
  ];
  return rows.map(gauge);
}

function headline({ total, cyclic }) {
  const verdict =
    total === null
      ? "The cycles are too heavy for this measure."
      : cyclic.length
        ? "The graph has a cycle."
        : "The graph has no cycle.";
  return [
    h("div.quiet", "h(W) = ", FORMULAS[meter().kind]()),
    h("div", h("span.figure", decimals(total)), h("span.quiet", verdict)),
  ];
}

function showMatrix() {
  const { names } = meter();
  const cell = (from, to) => {
    const found = linkAt(from, to);
    const attributes = {
      "aria-pressed": Boolean(found?.on),
      "aria-label": edgeText(edgeOf({ from, to })),
      onclick: () => flip(from, to),
    };
    return from === to
      ? h("span", "·")
      : h(
          `button.${isCyclic({ from, to }) ? "cyclic" : ""}`,
          attributes,
          found?.on && found.weight.toFixed(1),
        );
  };
  matrix.style.setProperty("--size", names.length);
  const isNumbered = names.some((name) => name.length > LONGEST_HEADING);
  const above = (name, at) => h("span", { title: name }, isNumbered ? `${at + 1}` : name);
  const beside = (name, at) => h("span.name", isNumbered ? `${at + 1}. ${name}` : name);
  fill(
    matrix,
    h("span"),
    names.map(above),
    names.map((name, from) => [beside(name, from), names.map((_, to) => cell(from, to))]),
  );
}

/** Rebuilt only when edges come or go, since a slider that is replaced stops being dragged. */
function showSliders() {
  const on = meter().links.filter((each) => each.on);
  const showing = JSON.stringify(on.map(edgeOf));
  if (showing !== slidersFor) fill(sliders, on.map(slider));
  slidersFor = showing;
  sliders.querySelectorAll("input").forEach((input, place) => {
    input.value = on[place].weight;
    input.nextSibling.textContent = on[place].weight.toFixed(2);
  });
}

function slider({ from, to }) {
  const text = edgeText(edgeOf({ from, to }));
  const oninput = ({ target }) => change(from, to, { weight: target.valueAsNumber });
  const range = { type: "range", min: -LARGEST_WEIGHT, max: LARGEST_WEIGHT, step: 0.05 };
  return [
    h("span", text),
    h("input", { ...range, "aria-label": `Weight of ${text}`, oninput }),
    h("span"),
  ];
}

function takeDrawnGraph() {
  const { nodes: names, edges, positions } = state.drawing.graph;
  const most = state.setup.limits.meter;
  if (study.text().blocked) return toast(study.text().blocked);
  if (names.length < 2 || names.length > most)
    return toast(`The meter takes a drawn graph of 2 to ${most} nodes.`);
  const links = edges
    .filter(([, mark]) => mark === "->")
    .map(([a, , b]) => link(names.indexOf(a), names.indexOf(b)));
  set({ names, links, places: names.map((name) => positions[name]) });
}

function onTap({ edge }) {
  if (edge) flip(meter().names.indexOf(edge[0]), meter().names.indexOf(edge[2]));
}

export default {
  id: "meter",
  label: "Cycles",
  wide: true,
  element: h(
    "div",
    heading("The cycle meter", "h(W) is zero just when a graph has no cycle. Learners such as NOTEARS find a DAG by driving it there."),
    kinds,
    readout,
    h(
      "dl.symbols",
      SYMBOLS.map(([symbol, meaning]) => [h("dt", symbol), h("dd", meaning)]),
    ),
    h("h2", "What h is made of"),
    walks,
    quiet("Each term counts closed walks, so a cycle of 3 also shows at 6."),
    h("h2", "W: edges, from row to column"),
    matrix,
    h("h2", "Weights"),
    sliders,
    h(
      "div.row",
      button("Use the drawn graph", takeDrawnGraph),
      button("Reset", () => commit({ meter: null }), "plain"),
    ),
  ),
  refresh(changed) {
    if (!changed("meter", "offline")) return;
    const { kind, names, places, links } = meter();
    const positions = Object.fromEntries(names.map((name, place) => [name, places[place]]));
    graph = { ...EMPTY_DRAWING.graph, nodes: names, edges: links.map(edgeOf), positions };
    fill(
      kinds,
      segments(KINDS, kind, (chosen) => set({ kind: chosen })),
    );
    showSliders();
    ask({
      kind,
      weights: names.map((_, from) =>
        names.map((_, to) => (linkAt(from, to)?.on ? linkAt(from, to).weight : 0)),
      ),
    });
  },
  scene() {
    const look = (each) =>
      each.on
        ? { look: isCyclic(each) && "cyclic", label: each.weight.toFixed(2) }
        : { look: "off" };
    return {
      id: `meter ${meter().names}`,
      graph,
      onTap,
      caption: "Click an edge to switch it on or off.",
      edgeLooks: new Map(meter().links.map((each) => [edgeKey(edgeOf(each)), look(each)])),
      legend: [
        ["cyclic", "On a cycle"],
        ["off", "Switched off"],
      ],
    };
  },
};
