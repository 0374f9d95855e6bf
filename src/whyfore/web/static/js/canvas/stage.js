// The stage shows a scene, which is a graph and what a panel wants said about it:
//   id           the picture is fitted afresh when this changes
//   editable     whether it is the drawn graph
//   nodeLooks    Map of name to {look, note}; edgeLooks: Map of edge key to {look, label, thickness}
//   faint        whether whatever has no look recedes
//   views        {options, chosen, choose} for the switch at the top; caption; legend
//   onTap        takes an element's data, and returns true if it dealt with the tap

import { byId, fill, h, placeAt } from "../dom.js";
import { edgeKey } from "../edges.js";
import { marked, ROLES, tidy } from "../edits.js";
import { exampleButtons } from "../header.js";
import { chooseFile, openTable } from "../opening.js";
import { button, iconButton, quiet, segments, tag } from "../parts.js";
import { state } from "../state.js";
import { add, choice } from "./choice.js";
import { listenToKeyboard } from "./keyboard.js";
import { cy, drawGraph, fit, nodeId, paint, roleClass } from "./picture.js";
import { listenToPointer, onStage } from "./pointer.js";
import { showToolbar, toolbar } from "./toolbar.js";

const DOUBLE_CLICK = 350; // ms
const [NOTE_WIDTH, NOTE_DEPTH] = [130, 70]; // the depth leaves room for the legend
const SIDES = [
  [0, -1],
  [0, 1],
  [1, 0],
  [-1, 0],
];

const [views, legend, notes, welcome] = ["views", "legend", "notes", "welcome"].map((id) =>
  h("div", { id }),
);
const editing = [
  button("Add node", () => add(), "plain", "plus"),
  iconButton("tidy", "Tidy the layout", tidy),
];
let framed = null;
let viewsShown = null;

export const looks = (edges, look) => edges.map((edge) => [edgeKey(edge), { look }]);

/** The scene of the drawn graph, with whatever a panel adds. */
export function drawnScene(additions = {}) {
  const { graph, cyclic, error, unread } = state.drawing;
  if (error || (unread && state.offline)) {
    const caption =
      "This picture is of the last text that could be read. It waits for the text in Draw.";
    return { id: "drawn", graph, faint: true, caption: graph.nodes.length > 0 && caption };
  }
  const cycles = cyclic.length && {
    edgeLooks: new Map(looks(cyclic, "cyclic")),
    legend: [["cyclic", "On a cycle"]],
  };
  const caption =
    !graph.nodes.length &&
    state.table &&
    "Double-click to draw a node, or learn a graph from the table in Discover.";
  return { id: "drawn", graph, editable: true, caption, ...additions, ...cycles };
}

export function mountStage() {
  const own = h(
    "button.own",
    { onclick: () => chooseFile(openTable) },
    "Your own table",
    h("small", "Drop a file anywhere, or choose one."),
  );
  welcome.append(
    h("h2", "What causes what?"),
    h("p", "Double-click anywhere to draw your first node, or start from an example."),
    h("div", exampleButtons(), own),
  );
  drawOnDoubleClick();
  const tools = h("div.bar", { id: "tools" }, editing, iconButton("fit", "Fit to the window", fit));
  byId("overlay").append(notes, welcome, views, tools, legend, toolbar);
  listenToPointer();
  listenToKeyboard();
  cy.on("viewport drag", showNotes);
  new ResizeObserver(fit).observe(byId("stage"));
}

/** A click on the welcome's buttons waits, in case it is the first of two. */
function drawOnDoubleClick() {
  let waiting;
  const intercept = (event) => {
    const pressed = event.target.closest("button");
    if (!pressed || !event.detail) return; // a key, or the click that has waited
    event.stopPropagation();
    clearTimeout(waiting);
    if (event.detail === 1) waiting = setTimeout(() => pressed.click(), DOUBLE_CLICK);
  };
  welcome.addEventListener("click", intercept, true);
  welcome.ondblclick = (event) => add(onStage(event));
}

export function showScene(scene) {
  choice.scene = scene;
  cy.batch(() => {
    drawGraph(scene.graph);
    paint(scene, scene.editable ? choice : {});
  });
  showViews(scene);
  const framing = `${scene.id} ${state.framing}`;
  if (framing !== framed) fit();
  framed = framing;
  const hadFocus = welcome.contains(document.activeElement);
  welcome.hidden = !scene.editable || scene.graph.nodes.length > 0 || Boolean(state.table);
  if (hadFocus && welcome.hidden) byId("canvas").focus();
  for (const tool of editing) tool.hidden = !scene.editable;
  showLegend(scene);
  showNotes();
  showToolbar(scene);
}

function showViews({ views: offer, caption }) {
  const showing = JSON.stringify([offer, caption]);
  if (showing === viewsShown) return; // a button that is replaced under the pointer loses its click
  viewsShown = showing;
  fill(
    views,
    offer && segments(offer.options, offer.chosen, offer.choose),
    caption && quiet(caption),
  );
}

function showLegend({ graph, legend: added = [] }) {
  const roles = ROLES.filter(({ flag }) => marked(graph, flag).length).map(({ flag, label }) => [
    roleClass(flag),
    label,
  ]);
  const hidden = graph.edges.some(([, mark]) => mark === "<->")
    ? [["hidden", "Hidden common cause"]]
    : [];
  fill(
    legend,
    [...roles, ...hidden, ...added].map(([look, label]) => h("span", h(`i.${look}`), label)),
  );
}

function showNotes() {
  const noted = [...(choice.scene?.nodeLooks ?? [])].filter(([, { note }]) => note);
  notes.replaceChildren(
    ...noted.flatMap(([name, { note }]) => {
      const node = cy.getElementById(nodeId(name));
      if (node.empty()) return [];
      const [element, { x, y }, [dx, dy]] = [
        tag(...note),
        node.renderedPosition(),
        clearestSide(node),
      ];
      placeAt(element, {
        x: x + dx * (node.renderedWidth() / 2 + 16),
        y: y + dy * (node.renderedHeight() / 2 + 8),
      });
      element.style.translate = `${50 * (dx - 1)}% ${50 * (dy - 1)}%`;
      return [element];
    }),
  );
}

/** The side of a node that its edges keep furthest from, so that a note hides no arrowhead. */
function clearestSide(node) {
  const { x, y } = node.position();
  const angles = node
    .neighborhood("node")
    .map((other) => Math.atan2(other.position("y") - y, other.position("x") - x));
  const reach = (dx) => node.renderedPosition("x") + dx * (node.renderedWidth() / 2 + NOTE_WIDTH);
  const isLow = node.renderedBoundingBox().y2 + NOTE_DEPTH > cy.height();
  const isCutOff = (dx, dy) => reach(dx) < 0 || reach(dx) > cy.width() || (dy > 0 && isLow);
  // A note is wide, so above or below a node it is in the way of more.
  const crowding = ([dx, dy]) =>
    Math.max(-1, ...angles.map((at) => dx * Math.cos(at) + dy * Math.sin(at))) +
    0.3 * Math.abs(dy) +
    9 * isCutOff(dx, dy);
  return SIDES.reduce((best, side) => (crowding(side) < crowding(best) ? side : best));
}
