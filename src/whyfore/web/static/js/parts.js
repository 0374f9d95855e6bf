// The small pieces that the panels are made of.

import { grown, h } from "./dom.js";
import { icon } from "./icons.js";

const ARROWS = {
  "->": "→",
  "<-": "←",
  "<->": "↔",
  "--": "—",
  "o->": "◦→",
  "<-o": "←◦",
  "o-o": "◦–◦",
  "o--": "◦—",
  "--o": "—◦",
};

export const arrow = (mark) => ARROWS[mark];
export const edgeText = ([a, mark, b]) => `${a} ${arrow(mark)} ${b}`;
export const braced = (names) => `{${names.join(", ")}}`;
export const counted = (n, noun) => `${n.toLocaleString("en")} ${noun}${n === 1 ? "" : "s"}`;
export const independence = (x, y, given) =>
  `${x} ⊥ ${y}${given.length ? ` | ${given.join(", ")}` : ""}`;

export const heading = (title, lead) => [h("h1", title), h("p.lead", lead)];
export const quiet = (text) => h("p.quiet", text);
export const tag = (text, look = "") => h(`span.tag.${look}`, text);
export const bullets = (notes) =>
  notes.length > 0 &&
  h(
    "ul.quiet",
    notes.map((n) => h("li", n)),
  );
export const formula = (trees) =>
  h(
    "div.formula",
    trees.map((tree) => grown(tree)),
  );
export const folded = (title, ...content) => h("details", h("summary", title), content);
export const field = (label, control) => h("label.field", h("span", label), control);
export const line = (text, ...rest) => h("div.line", h("span", text), rest);

/** `look` is info, good, warning or error. */
export function notice(look, title, ...content) {
  return h(`div.notice.${look}`, icon(look), h("div", title && h("b", title), content));
}

/** A refusal. Any lines after its first point at a place in the text, so they keep their columns. */
export function refusal(message) {
  const [first, ...rest] = message.split("\n");
  const element = notice("error", null, first, rest.length > 0 && h("pre", rest.join("\n")));
  element.setAttribute("role", "alert");
  return element;
}

/** Why there is no answer; see study.js. */
export const obstacle = ({ blocked, waiting, empty }) =>
  waiting || empty ? notice("info", null, blocked) : refusal(blocked);

export function button(label, onclick, look = "", iconName) {
  return h(`button.${look}`, { onclick }, iconName && icon(iconName), label);
}

export function iconButton(iconName, label, onclick, look = "") {
  return h(`button.plain.${look}`, { onclick, title: label, "aria-label": label }, icon(iconName));
}

export function toggle(label, pressed, onclick, title = "") {
  return h("button.plain", { onclick, title, "aria-pressed": pressed }, label);
}

/** `options` are [value, label] pairs. */
export function segments(options, chosen, choose) {
  const one = ([value, label]) => toggle(label, value === chosen, () => choose(value));
  return h("div.segments", options.map(one));
}

/** A list of names to choose from. With `blank`, the first entry chooses none. */
export function select(label, names, chosen, choose, blank) {
  const options = names.map((name) => h("option", { value: name }, name));
  const onchange = (event) => choose(event.target.value || undefined);
  const none = blank && h("option", { value: "" }, blank);
  return h("select", { "aria-label": label, value: chosen ?? "", onchange }, none, options);
}

export function removableChip(text, remove) {
  return h("button", { onclick: remove, "aria-label": `Remove ${text}` }, text, icon("close"));
}

export function table(look, header, rows) {
  const row = (cell) => (cells) =>
    h(
      "tr",
      cells.map((content) => h(cell, [content])),
    );
  return h(`table.${look}`, header && row("th")(header), rows.map(row("td")));
}
