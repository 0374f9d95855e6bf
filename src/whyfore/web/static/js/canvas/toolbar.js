// The bar of actions on the chosen node or edge.

import { byId, fill, h } from "../dom.js";
import { MARKS } from "../edges.js";
import { marked, ROLES, toggleRole } from "../edits.js";
import { arrow, button, edgeText, iconButton, toggle } from "../parts.js";
import { aimAt, changeEdge, choice, choose, chosen, remove, rename, reverse } from "./choice.js";

const MARK_NAMES = {
  "->": "A cause",
  "<->": "A hidden common cause",
  "--": "Direction unknown",
  "o->": "A circle and an arrowhead",
  "o-o": "Two circles",
  "o--": "A circle and a tail",
};

export const toolbar = h("div.bar", {
  id: "selection",
  role: "toolbar",
  "aria-label": "Selection",
});
let shownFor = null;

export function showToolbar({ graph, editable }) {
  const element = chosen();
  toolbar.hidden = !editable || element.empty();
  const showing = [graph, choice.id, choice.connecting];
  if (toolbar.hidden || shownFor?.every((part, place) => part === showing[place])) return;
  shownFor = showing;
  if (choice.connecting) {
    const prompt = `Choose the node that ${element.data("name")} causes.`;
    return fill(
      toolbar,
      h("span", prompt),
      button("Cancel", () => choose(choice.id), "plain"),
    );
  }
  const name = h(
    "b",
    { "aria-live": "polite" },
    element.data("name") ?? edgeText(element.data("edge")),
  );
  const actions = element.isNode()
    ? nodeActions(element, graph)
    : edgeActions(element.data("edge"));
  fill(
    toolbar,
    name,
    h("hr"),
    actions,
    iconButton("bin", "Delete", () => remove(element)),
  );
}

function nodeActions(node, graph) {
  const name = node.data("name");
  const role = ({ flag, label, key }) =>
    toggle(
      label,
      marked(graph, flag).includes(name),
      () => toggleRole(name, flag),
      `Key: ${key.toUpperCase()}`,
    );
  const connect = () => (aimAt(null), byId("canvas").focus());
  return [
    ROLES.map(role),
    h("hr"),
    iconButton("arrow", "Connect", connect),
    iconButton("draw", "Rename", () => rename(node)),
  ];
}

function edgeActions(edge) {
  const [a, own, b] = edge;
  const option = (mark) =>
    toggle(arrow(mark), mark === own, () => changeEdge(edge, [a, mark, b]), MARK_NAMES[mark]);
  return [MARKS.map(option), h("hr"), button("Reverse", () => reverse(edge), "plain")];
}
