// What is chosen in the picture, and the actions on it that mouse, keyboard and toolbar share.

import { byId, h, placeAt } from "../dom.js";
import { edgeKey } from "../edges.js";
import { addEdge, addNode, removeNode, renameNode, replaceEdge } from "../edits.js";
import { update } from "../state.js";
import { cy, nodeId } from "./picture.js";

/** `id` is the chosen element's. While an edge is being drawn from it, `aim` is where to. */
export const choice = { id: null, connecting: false, aim: null, scene: null };

export const chosen = () => cy.getElementById(choice.id ?? "");

export function choose(id) {
  Object.assign(choice, { id, connecting: false, aim: null });
  update();
}

export function aimAt(aim) {
  Object.assign(choice, { connecting: true, aim });
  update();
}

/** Finish the edge that is being drawn from the chosen node. */
export function connectTo(node, mark) {
  const [from, to] = [chosen().data("name"), node.data("name")];
  if (to === undefined || to === from) return choose(choice.id);
  addEdge([from, mark, to]);
  choose(edgeKey([from, mark, to]));
}

export async function changeEdge(edge, other) {
  if (await replaceEdge(edge, other)) choose(edgeKey(other));
}

export const reverse = ([a, mark, b]) => changeEdge([a, mark, b], [b, mark, a]);

export function remove(element) {
  if (element.isNode()) removeNode(element.data("name"));
  else replaceEdge(element.data("edge"));
  byId("canvas").focus();
}

/** A field over the picture. Enter or leaving it accepts the name, and Escape does not. */
function askName(position, value, accept) {
  const input = h("input", {
    id: "naming",
    value,
    placeholder: "Name",
    "aria-label": "Name",
    autocomplete: "off",
  });
  input.onblur = () => {
    const name = input.value.normalize().replace(/\s+/g, " ").trim();
    input.onblur = null;
    input.remove();
    if (!name || name === value) return;
    accept(name);
    choose(nodeId(name));
  };
  input.onkeydown = ({ key, isComposing }) => {
    if (key === "Escape") input.value = value;
    if (["Enter", "Escape"].includes(key) && !isComposing) byId("canvas").focus();
  };
  placeAt(input, position);
  byId("overlay").append(input);
  input.focus();
  input.select();
}

export function rename(node) {
  const old = node.data("name");
  askName(node.renderedPosition(), old, (name) => renameNode(old, name));
}

/** Add a node at a place on the screen or, without one, where there is room. */
export function add(place = roomyPlace()) {
  const [pan, zoom] = [cy.pan(), cy.zoom()];
  const position = { x: (place.x - pan.x) / zoom, y: (place.y - pan.y) / zoom };
  askName(place, "", (name) => addNode(name, position));
}

/** Where the view is full, it is widened. */
function roomyPlace() {
  const taken = cy.nodes().map((node) => node.renderedPosition());
  const spiral = Array.from({ length: 40 }, (_, turn) => ({
    x: cy.width() * (0.5 + 0.06 * Math.sqrt(turn) * Math.cos(2.4 * turn)),
    y: cy.height() * (0.5 + 0.055 * Math.sqrt(turn) * Math.sin(2.4 * turn)),
  }));
  const hasRoom = (spot) =>
    taken.every(({ x, y }) => Math.hypot(x - spot.x, y - spot.y) > 130 * cy.zoom());
  const spot = spiral.find(hasRoom);
  if (spot || cy.zoom() <= cy.minZoom()) return spot ?? spiral.at(-1);
  cy.zoom({ level: 0.85 * cy.zoom(), renderedPosition: spiral[0] });
  return roomyPlace();
}
