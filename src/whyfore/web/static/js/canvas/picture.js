// The Cytoscape picture, kept in step with a scene by changing only what differs.

import cytoscape from "../../vendor/cytoscape-3.35.1.min.js";
import { byId } from "../dom.js";
import { edgeKey } from "../edges.js";
import { marked, ROLES } from "../edits.js";
import { bendsOf } from "./bends.js";
import { endsOf, labelled, stylesheet } from "./look.js";

// Room for what floats over the stage. On a low stage, the graph needs it more.
const [ROOMY, TIGHT] = [
  { side: 44, top: 96, bottom: 104 },
  { side: 30, top: 60, bottom: 52 },
];
const LOW_STAGE = 520;
const MOST_FITTED_ZOOM = 1.35;

export const cy = cytoscape({
  container: byId("canvas"),
  style: stylesheet(),
  minZoom: 0.03,
  maxZoom: 3,
  autounselectify: true,
  boxSelectionEnabled: false,
});
matchMedia("(prefers-color-scheme: dark)").onchange = () => cy.style(stylesheet());

export const nodeId = (name) => `node ${name}`;
export const roleClass = (flag) => (flag === "selected" ? "sampled" : flag);

let drawn = null;

/** Add, move and remove elements until the picture is of this graph. */
export function drawGraph(graph) {
  const shape = JSON.stringify([graph.positions, graph.edges]);
  if (shape === drawn) return;
  drawn = shape;
  const wanted = new Set([...graph.nodes.map(nodeId), ...graph.edges.map(edgeKey)]);
  cy.elements()
    .filter((element) => !wanted.has(element.id()))
    .remove();
  const boxes = new Map(graph.nodes.map((name) => [name, drawNode(name, graph.positions[name])]));
  const bends = bendsOf(graph.edges, boxes);
  graph.edges.forEach((edge, place) => drawEdge(edge, bends[place]));
}

function drawNode(name, [x, y]) {
  let node = cy.getElementById(nodeId(name));
  if (node.empty())
    node = cy.add({ data: { id: nodeId(name), name, ...labelled(name) }, position: { x, y } });
  else if (!node.grabbed() && (node.position("x") !== x || node.position("y") !== y))
    node.position({ x, y });
  return { x, y, width: node.data("width"), height: node.data("height") };
}

function drawEdge(edge, bend) {
  const [id, [a, mark, b]] = [edgeKey(edge), edge];
  const element = cy.getElementById(id);
  if (element.nonempty())
    return setData(element, "bend", element.data("edge")[0] === a ? bend : -bend);
  cy.add({
    data: {
      id,
      edge,
      source: nodeId(a),
      target: nodeId(b),
      bend,
      label: "",
      thickness: 0,
      ...endsOf(mark),
    },
  });
}

function setData(element, key, value) {
  if (element.data(key) !== value) element.data(key, value);
}

/** Give each element its look: that of its role or mark, and what the scene adds. */
export function paint({ graph, nodeLooks, edgeLooks, faint }, choice) {
  const roles = ROLES.map(({ flag }) => [roleClass(flag), new Set(marked(graph, flag))]);
  for (const element of cy.elements()) {
    const [id, name] = [element.id(), element.data("name")];
    const look = element.isNode() ? nodeLooks?.get(name) : edgeLooks?.get(id);
    const own = element.isNode()
      ? roles.filter(([, names]) => names.has(name)).map(([role]) => role)
      : [element.data("edge")[1] === "<->" && "hidden"];
    const classes = [
      ...own,
      look?.look,
      faint && !look && "faint",
      id === choice.id && "chosen",
      id === choice.aim && "aimed",
    ];
    const joined = classes.filter(Boolean).join(" ");
    if (element.scratch("classes") !== joined) element.scratch("classes", joined).classes(joined);
    if (element.isNode()) continue;
    setData(element, "label", look?.label ?? "");
    setData(element, "thickness", look?.thickness ?? 0);
  }
}

export function fit() {
  cy.resize();
  if (cy.nodes().empty()) return cy.reset();
  const box = cy.elements().boundingBox();
  const margin = { ...(cy.height() < LOW_STAGE ? TIGHT : ROOMY) };
  margin.top = Math.max(margin.top, byId("views").offsetTop + byId("views").offsetHeight);
  const [width, height] = [cy.width() - 2 * margin.side, cy.height() - margin.top - margin.bottom];
  const zoom = Math.max(Math.min(width / box.w, height / box.h, MOST_FITTED_ZOOM), cy.minZoom());
  const x = margin.side + width / 2 - zoom * (box.x1 + box.w / 2);
  const y = margin.top + height / 2 - zoom * (box.y1 + box.h / 2);
  cy.viewport({ zoom, pan: { x, y } });
}

/** Pan just enough to bring an element into view. */
export function reveal(element) {
  const { x1, x2, y1, y2 } = element.renderedBoundingBox();
  if (x1 < 0 || y1 < 0 || x2 > cy.width() || y2 > cy.height()) cy.center(element);
}
