// See why: paths that open and close, what to adjust for, and what else the graph implies.

import { newest } from "../api.js";
import { drawnScene } from "../canvas/stage.js";
import { fill, h, settle } from "../dom.js";
import { marked, setRole, toggleRole } from "../edits.js";
import {
  bullets,
  field,
  heading,
  notice,
  obstacle,
  refusal,
  removableChip,
  select,
} from "../parts.js";
import { differing, state, update } from "../state.js";
import { drawn, observed } from "../study.js";
import { implications, showImplications } from "./implications.js";
import { litPaths, pathList } from "./paths.js";

const VIEWS = [
  ["graph", "Graph"],
  ["moral", "Moral graph"],
  ["class", "Equivalence class"],
];

const [controls, verdict] = [h("div"), h("div", { id: "paths" })];
const isNew = differing();
let [view, explained, traced, derived] = ["graph", null, null, null];

const askPaths = newest("paths", (answer) => {
  [explained, traced] = [answer, null];
  settle(verdict, answer ? pathSection(answer) : prompt());
  update();
  showImplications(); // only now, so that the slower lists never hold the paths up
});
const askDerived = newest("derived", (answer) => ((derived = answer), update()));

function prompt() {
  const advice = "Choose a treatment and an outcome to see the paths between them.";
  return drawn().blocked ? obstacle(drawn()) : notice("info", null, advice);
}

function showControls(graph) {
  const { adjusted } = graph.roles;
  const picker = (label, flag) => {
    const names = marked(graph, flag);
    const choose = (name) => setRole(flag, name ? [name] : []);
    const several = names.length > 1 && names.join(", ");
    return field(
      label,
      select(label, observed(graph), several ? "" : names[0], choose, several || "Choose…"),
    );
  };
  const condition = (name) => toggleRole(name, "adjusted");
  const free = graph.nodes.filter((name) => canCondition(name) && !adjusted.includes(name));
  fill(
    controls,
    h("div.row", picker("Treatment", "exposure"), picker("Outcome", "outcome")),
    h(
      "div.chips",
      h("span.quiet", "Adjusted for"),
      adjusted.map((name) => removableChip(name, () => condition(name))),
      select("Adjust for", free, "", condition, adjusted.length ? "Add…" : "Nothing"),
    ),
  );
}

const canCondition = (name) =>
  !["exposure", "outcome", "latent", "selected"].some((flag) =>
    marked(state.drawing.graph, flag).includes(name),
  );

function pathSection(answer) {
  if (answer.error) return refusal(answer.error);
  const { valid, sentence } = answer.adjustment;
  const trace = (path) => ((traced = path), update());
  return [
    notice(
      valid ? "good" : "warning",
      valid ? "No bias, if the graph is right" : "Open to bias",
      sentence,
    ),
    h("h2", "Paths"),
    h("p", answer.sentence),
    bullets(answer.notes),
    pathList(answer, trace),
  ];
}

function chooseView(chosen) {
  view = chosen;
  const inputs = { ...drawn(), view, positions: state.drawing.graph.positions };
  askDerived(view === "graph" || inputs.blocked ? null : inputs);
}

function onTap({ name }) {
  return name !== undefined && canCondition(name) && toggleRole(name, "adjusted");
}

export default {
  id: "why",
  label: "See why",
  element: h(
    "div",
    heading("See why", "Click a node to adjust for it: paths open and close."),
    controls,
    verdict,
    implications,
  ),
  refresh(changed) {
    const inputs = drawn();
    if (!isNew([inputs, state.framing, state.offline]) && !changed("tab")) return;
    controls.hidden = Boolean(inputs.blocked);
    const { graph, cyclic } = state.drawing;
    showControls(graph);
    const hasQuestion =
      (graph.roles.exposure.length && graph.roles.outcome.length) || cyclic.length;
    verdict.setAttribute("aria-busy", true);
    askPaths(hasQuestion && !inputs.blocked ? inputs : null);
    chooseView(changed("framing") ? "graph" : view);
  },
  scene() {
    const views = state.drawing.graph.nodes.length > 0 && {
      options: VIEWS,
      chosen: view,
      choose: chooseView,
    };
    if (derived?.graph) return { id: "drawn", views, ...derived };
    return drawnScene({
      views,
      caption: derived?.error,
      onTap,
      ...(explained?.paths && litPaths(explained.paths, traced)),
    });
  },
};
