// The header: examples, opening and saving, undo and redo.

import { call, download } from "./api.js";
import { byId, fill, h, moveByArrows, toast } from "./dom.js";
import { inTurn, steps, travel } from "./history.js";
import { icon } from "./icons.js";
import { enter, forget, switchTo } from "./keeping.js";
import { chooseFile, openExample, openGraph, openTable } from "./opening.js";
import { button, counted, iconButton, quiet } from "./parts.js";
import { state, update, watch } from "./state.js";
import * as study from "./study.js";
import { openStudy, saveStudy, SUFFIX } from "./studyfile.js";

const undo = () => inTurn(() => travel("past", "future", enter));
const redo = () => inTurn(() => travel("future", "past", enter));

const FORMAT_NAMES = {
  dagitty: "DAGitty",
  "dagitty-legacy": "DAGitty, old style",
  dot: "Graphviz",
  gml: "GML",
  graphml: "GraphML",
  tetrad: "Tetrad",
  modelstring: "bnlearn",
  adjacency: "Adjacency matrix",
  edgelist: "Edge list",
  tsv: "Edge list, with tabs",
  json: "JSON",
  tikz: "TikZ drawing",
  svg: "SVG drawing",
  png: "PNG picture",
  pdf: "PDF drawing",
};

const item = (title, detail, onclick, look = "") =>
  h(`button.${look}`, { onclick }, title, h("small", detail));

export const exampleButtons = () =>
  state.setup.examples.map(({ key, title, blurb }) =>
    item(title, blurb, () => openExample(key), "tall"),
  );

function menu(label, items, onOpen) {
  const popup = h("div.popup", { hidden: true }, items);
  const opener = h("button.plain", { "aria-expanded": false }, label, icon("down"));
  const element = h("div.menu", opener, popup);
  const show = (shown) => {
    popup.hidden = !shown;
    opener.setAttribute("aria-expanded", shown);
  };
  opener.onclick = () => {
    if (popup.hidden) onOpen?.();
    show(popup.hidden);
  };
  moveByArrows(element);
  popup.onclick = () => (show(false), opener.focus());
  element.addEventListener("keydown", ({ key }) => key === "Escape" && popup.onclick());
  for (const type of ["pointerdown", "focusin"]) {
    addEventListener(type, ({ target }) => element.contains(target) || show(false));
  }
  return element;
}

function saveItem([format, suffix]) {
  const save = () =>
    inTurn(() => {
      const { blocked } = study.text();
      if (blocked) toast(blocked.split("\n")[0]);
      else download("graph", { graph: state.drawing.graph, format }, `graph${suffix}`);
    });
  return item(FORMAT_NAMES[format] ?? format, suffix, save);
}

const earlier = h("div", { id: "studies" });

async function listStudies() {
  fill(earlier);
  const others = (await call("studies")).studies?.filter(({ id }) => id !== state.id) ?? [];
  const when = (seconds) =>
    new Date(1000 * seconds).toLocaleString([], { dateStyle: "medium", timeStyle: "short" });
  fill(
    earlier,
    others.length > 0 && quiet("Earlier studies"),
    others.map(({ id, title, changed }) => item(title, when(changed), () => switchTo(id))),
  );
}

function offerToForget() {
  const text = "Remove this study from this machine, with its table unless another study uses it?";
  update({ message: { text, label: "Remove it", act: forget } });
}

function summary({ drawing: { graph, error }, table }) {
  const kind = graph.kind === "cyclic" ? "cyclic graph" : graph.kind.toUpperCase();
  const size = [counted(graph.nodes.length, "node"), counted(graph.edges.length, "edge")];
  const drawn = graph.nodes.length && `Drawn: ${kind} of ${size.join(" and ")}`;
  return [error && !state.offline ? "The text has an error" : drawn, table?.name]
    .filter(Boolean)
    .join(" · ");
}

export function mountHeader() {
  const [back, forward] = [iconButton("undo", "Undo", undo), iconButton("redo", "Redo", redo)];
  const status = h("span.summary");
  const opening = [
    item("A study…", SUFFIX, () => chooseFile(openStudy)),
    item("A graph…", "any format", () => chooseFile(openGraph)),
    item("A table…", "CSV, Excel and more", () => chooseFile(openTable)),
    item("Forget this study…", "", offerToForget),
  ];
  byId("header").append(
    button("New", () => switchTo(null), "plain"),
    menu("Open", [opening, earlier], listStudies),
    menu("Save", [
      item("The study, with its table", SUFFIX, saveStudy),
      quiet("The drawn graph"),
      Object.entries(state.setup.formats).map(saveItem),
    ]),
    menu("Examples", exampleButtons()),
    status,
    back,
    forward,
  );
  watch(() => {
    status.textContent = status.title = summary(state);
    // Not `disabled`, which would cost the keyboard its place at the last step.
    back.ariaDisabled = !steps().past.length;
    forward.ariaDisabled = !steps().future.length;
  });
  addEventListener("keydown", (event) => {
    const key = event.key.toLowerCase();
    // A one-line field has its own undo. The graph's text shares the picture's.
    if (
      !(event.ctrlKey || event.metaKey) ||
      !["z", "y"].includes(key) ||
      event.target.matches("input:not([type=checkbox], [type=range])")
    )
      return;
    event.preventDefault();
    (key === "y" || event.shiftKey ? redo : undo)();
  });
}
