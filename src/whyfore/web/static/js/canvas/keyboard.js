// Editing with the keyboard, while the picture has the focus.

import { byId } from "../dom.js";
import { hasEdge, MARKS } from "../edges.js";
import { moveNode, ROLES, toggleRole } from "../edits.js";
import {
  add,
  aimAt,
  changeEdge,
  choice,
  choose,
  chosen,
  connectTo,
  remove,
  rename,
  reverse,
} from "./choice.js";
import { cy, fit, reveal } from "./picture.js";

const DIRECTIONS = { arrowleft: [-1, 0], arrowright: [1, 0], arrowup: [0, -1], arrowdown: [0, 1] };
const [NUDGE, PAN, ZOOM] = [20, 60, 1.25];

let hub = null; // the node whose edges E is going through

export function listenToKeyboard() {
  byId("canvas").addEventListener("keydown", (event) => {
    if (event.ctrlKey || event.metaKey || event.altKey) return;
    const action = actionsFor(event)[event.key.toLowerCase()];
    if (!action) return;
    event.preventDefault();
    action();
  });
}

function actionsFor(event) {
  const viewing = { f: fit, "+": () => zoom(ZOOM), "=": () => zoom(ZOOM), "-": () => zoom(1 / ZOOM) };
  for (const [key, [dx, dy]] of Object.entries(DIRECTIONS)) {
    viewing[key] = () => cy.panBy({ x: -PAN * dx, y: -PAN * dy });
  }
  if (!choice.scene.editable) return viewing;
  const element = chosen();
  const general = { ...viewing, n: () => add(), escape: () => choose(null) };
  for (const [key, direction] of Object.entries(DIRECTIONS)) {
    general[key] = () => (event.shiftKey && element.isNode() ? nudge : travel)(element, direction);
  }
  if (element.empty()) return general;
  if (choice.connecting) {
    const finish = () =>
      connectTo(cy.getElementById(choice.aim ?? ""), event.shiftKey ? "<->" : "->");
    return { ...general, enter: finish, escape: () => choose(choice.id) };
  }
  const shared = {
    ...general,
    delete: () => remove(element),
    backspace: () => remove(element),
    e: () => nextEdge(element),
  };
  return {
    ...shared,
    ...(element.isNode() ? nodeActions(element) : edgeActions(element.data("edge"))),
  };
}

function zoom(factor) {
  const middle = { x: cy.width() / 2, y: cy.height() / 2 };
  const renderedPosition = chosen().isNode() ? chosen().renderedPosition() : middle;
  cy.zoom({ level: factor * cy.zoom(), renderedPosition });
}

function nodeActions(node) {
  const roles = ROLES.map(({ key, flag }) => [key, () => toggleRole(node.data("name"), flag)]);
  return {
    ...Object.fromEntries(roles),
    enter: () => rename(node),
    f2: () => rename(node),
    c: () => aimAt(null),
  };
}

function edgeActions(edge) {
  const [a, mark, b] = edge;
  const place = MARKS.indexOf(mark);
  const following = [...MARKS.slice(place + 1), ...MARKS.slice(0, place)];
  const next = following.find((other) => !hasEdge(choice.scene.graph, [a, other, b])) ?? mark;
  return { r: () => reverse(edge), m: () => changeEdge(edge, [a, next, b]) };
}

function nudge(node, [dx, dy]) {
  moveNode(node.data("name"), ([x, y]) => [x + NUDGE * dx, y + NUDGE * dy]);
}

/** Go to the nearest node in a direction, preferring those that lie straight that way. */
function travel(element, [dx, dy]) {
  const start = choice.aim ? cy.getElementById(choice.aim) : element;
  const from = start.empty() ? null : start.isNode() ? start.position() : start.midpoint();
  const cost = (node) => {
    const [x, y] = [node.position("x") - from.x, node.position("y") - from.y];
    const ahead = x * dx + y * dy;
    return ahead > 0 ? ahead + 2 * Math.abs(x * dy - y * dx) : Infinity;
  };
  const next = from ? cy.nodes().min(cost).ele : cy.nodes()[0];
  if (!next) return;
  (choice.connecting ? aimAt : choose)(next.id());
  reveal(next);
}

function nextEdge(element) {
  if (element.isNode() || !hub?.connectedEdges().contains(element))
    hub = element.isNode() ? element : element.source();
  const edges = hub.connectedEdges().toArray();
  const place = edges.findIndex((edge) => edge.same(element));
  if (edges.length) choose(edges[(place + 1) % edges.length].id());
}
