// The controls for the library's options, as `options.py` declares them.

import { call, newest } from "./api.js";
import { fill, h } from "./dom.js";
import { commit } from "./history.js";
import { button, field } from "./parts.js";
import { differing, same, state, update } from "./state.js";
import * as study from "./study.js";

const MOST_TICKED = 300;
const KEEPS_ALL = "none";
const OPENING = ["sheet", "encoding"];

const withoutBlanks = (options) =>
  Object.fromEntries(Object.entries(options).filter(([, value]) => value !== undefined));

const valuesOf = (group) => (group === "reading" ? state.table?.options : state[group]) ?? {};

/** An option that is `undefined` is left to the library. */
export function setOptions(group, patch, how) {
  const options = withoutBlanks({ ...valuesOf(group), ...patch });
  if (group !== "reading") commit({ [group]: options }, how);
  else if (OPENING.some((name) => name in patch)) reopen(options);
  else commit({ table: { ...state.table, options } });
}

/** Another sheet or encoding may have other columns, which puts the other options out. */
async function reopen(chosen) {
  const { table } = state;
  const { header = table.header } = await call("header", { table: { ...table, options: chosen } });
  if (state.table?.key !== table.key) return;
  const others = same(header, table.header) ? state.table.options : {};
  const all = { ...others, ...Object.fromEntries(OPENING.map((name) => [name, chosen[name]])) };
  commit({ table: { ...state.table, header, options: withoutBlanks(all) } });
}

const pieces = (text, separator) =>
  text
    .split(separator)
    .map((piece) => piece.trim())
    .filter(Boolean);
const numberOrText = (text) => (/^-?(\d+\.?\d*|\.\d+)(e-?\d+)?$/i.test(text.trim()) ? +text : text);

const codesIn = (text) => (text.trim() === KEEPS_ALL ? [] : pieces(text, ",").map(numberOrText));
const codesAsText = (codes) =>
  Array.isArray(codes)
    ? codes.join(", ") || KEEPS_ALL
    : Object.entries(codes)
        .map(([name, own]) => `${name}: ${codesAsText(own)}`)
        .join("; ");

/** "-9, refused" is for every column, and "age: 999; pay: -1" is column by column. */
function readCodes(text) {
  const parts = pieces(text, ";").map((part) => part.match(/^(.*\S)\s*:(.*)$/));
  if (!parts.every(Boolean)) return codesIn(text);
  return Object.fromEntries(parts.map(([, name, codes]) => [name, codesIn(codes)]));
}

// Each kind takes the option and a function that sets it, and gives {element, show(value)}.

/** A number counts at each keystroke, so that no answer stands beside a value that it ignores. */
function typed(tag, attributes, read, write = String) {
  return ({ label, blank, kind }, set) => {
    const input = h(tag, { spellcheck: false, ...attributes, placeholder: blank ?? "" });
    const held = () => (input.value.trim() === "" ? undefined : read(input.value));
    const typing = ["number", "value"].includes(kind);
    input[typing ? "oninput" : "onchange"] = () => set(held(), { typing });
    function show(value) {
      if (!same(value, held())) input.value = value === undefined ? "" : write(value);
    }
    return { element: field(label, input), show };
  };
}

function choice({ label, blank, choices }, set) {
  const named = choices.map((each) => (Array.isArray(each) ? each : [each, each]));
  const pairs = [...(blank ? [[undefined, blank]] : []), ...named];
  const options = pairs.map(([value, text]) => h("option", { value: value ?? "" }, text));
  const onchange = () => set(pairs[list.selectedIndex][0]);
  const list = h("select", { "aria-label": label, onchange }, options);
  const place = (value) => pairs.findIndex(([each]) => each === value);
  return { element: field(label, list), show: (v) => (list.selectedIndex = Math.max(place(v), 0)) };
}

const tick = (label, box) => h("label.tick", box, label);

/** With the blank "All", an option that is not set means every column; otherwise, none. */
function columns({ label, blank, choices }, set) {
  const names = choices.length ? choices : state.table.header;
  const usual = blank === "All" ? names : [];
  const choose = (some) => set(some.length === usual.length ? undefined : some);
  const onchange = () => choose(names.filter((_, place) => boxes[place].checked));
  const boxes = names.slice(0, MOST_TICKED).map(() => h("input", { type: "checkbox", onchange }));
  const [isListed, count] = [names.length <= MOST_TICKED, h("span.quiet")];
  const every = (word, some) => {
    const element = button(word, () => choose(some), "plain.small");
    element.ariaLabel = `${word}: ${label}`;
    return element;
  };
  const element = h(
    "fieldset.ticks",
    h("legend", h("span", label), count, every("All", names), !blank && every("None", [])),
    isListed &&
      h(
        "div",
        boxes.map((box, at) => tick(names[at], box)),
      ),
  );
  function show(chosen = usual) {
    const ticked = new Set(chosen);
    boxes.forEach((box, at) => (box.checked = ticked.has(names[at])));
    count.textContent = `${names.filter((name) => ticked.has(name)).length} of ${names.length}`;
  }
  return { element, show };
}

const KINDS = {
  number: typed("input", { type: "number", step: "any" }, Number),
  text: typed("input", {}, String),
  value: typed("input", {}, numberOrText),
  codes: typed("input", {}, readCodes, codesAsText),
  lines: typed(
    "textarea",
    {},
    (text) => pieces(text, "\n"),
    (lines) => lines.join("\n"),
  ),
  choice,
  column: (option, set) => choice({ ...option, choices: state.table.header }, set),
  flag({ label }, set) {
    const box = h("input", { type: "checkbox", onchange: () => set(box.checked || undefined) });
    return { element: tick(label, box), show: (value) => (box.checked = Boolean(value)) };
  },
  columns,
};

/** One option's place. Its control is made anew only when its choices change. */
function slot(option) {
  const [element, hasNewChoices] = [h(`div.option.${option.kind}`, { hidden: true }), differing()];
  const set = (value, how) => setOptions(option.group, { [option.name]: value }, how);
  let [control, isNew] = [];

  function show(choices) {
    element.hidden = !choices;
    if (!choices) return;
    if (hasNewChoices([choices, state.table.header])) {
      [control, isNew] = [KINDS[option.kind]({ ...option, choices }, set), differing()];
      fill(element, control.element, option.help && h("p.quiet", option.help));
    }
    const value = valuesOf(option.group)[option.name];
    if (isNew(value)) control.show(value);
  }

  return { ...option, element, show };
}

/** What the server needs in order to say which controls apply. */
export function situation() {
  const { table, others, search, estimating, attributing, offline } = state;
  const asked = { source: study.graph().source, query: study.query().query };
  const chosen = { search, estimating, attributing, design: study.design() };
  return { table, others, offline, ...chosen, ...asked };
}

/**
 * A group's controls, or those that are `named`, as far as the server says that they apply. Call
 * `show` on each change.
 */
export function controls(group, named) {
  const [element, folded, isNew] = [h("div.controls"), h("div.controls"), differing()];
  let [slots, offered] = [null, {}];

  const ask = newest("offered", (answer) => ((offered = answer?.offered ?? offered), update()));

  function make() {
    const isOwn = (o) => o.group === group && o.kind in KINDS && (named?.includes(o.name) ?? true);
    slots = state.setup.options.filter(isOwn).map(slot);
    for (const one of slots) (one.folded ? folded : element).append(one.element);
  }

  function show() {
    if (!state.table) return;
    if (!slots) make();
    for (const one of slots) one.show(offered[one.name]);
    const now = { group, ...situation() };
    if (isNew(now)) ask(now);
  }

  return { element, folded, show, choices: (name) => offered[name] ?? [] };
}
