// The controls for the library's options, as `options.py` declares them.

import { newest } from "./api.js";
import { fill, h } from "./dom.js";
import { commit } from "./history.js";
import { field } from "./parts.js";
import { differing, state } from "./state.js";
import * as study from "./study.js";

const MOST_TICKED = 300;

const valuesOf = (group) => (group === "reading" ? state.table?.options : state[group]) ?? {};

/** An option that is `undefined` is left to the library. */
export function setOptions(group, patch) {
  const entries = Object.entries({ ...valuesOf(group), ...patch });
  const options = Object.fromEntries(entries.filter(([, value]) => value !== undefined));
  commit(group === "reading" ? { table: { ...state.table, options } } : { [group]: options });
}

// Each kind takes the option and a function that sets it, and gives {element, show(value)}.

function typed(attributes, read) {
  return ({ label, blank }, set) => {
    const input = h("input", { ...attributes, placeholder: blank ?? "" });
    input.onchange = () => set(input.value === "" ? undefined : read(input));
    return { element: field(label, input), show: (value) => (input.value = value ?? "") };
  };
}

function choice({ label, blank, choices }, set) {
  const named = choices.map((each) => (Array.isArray(each) ? each : [each, each]));
  const pairs = [...(blank ? [[undefined, blank]] : []), ...named];
  const options = pairs.map(([value, text]) => h("option", { value: value ?? "" }, text));
  const onchange = () => set(pairs[list.selectedIndex][0]);
  const list = h("select", { "aria-label": label, onchange }, options);
  const show = (value) => (list.selectedIndex = pairs.findIndex(([each]) => each === value));
  return { element: field(label, list), show };
}

const tick = (label, box) => h("label.tick", box, label);

const KINDS = {
  number: typed({ type: "number", step: "any" }, (input) => input.valueAsNumber),
  text: typed({ spellcheck: false }, (input) => input.value),
  choice,
  column: (option, set) => choice({ ...option, choices: state.table.header }, set),
  flag({ label }, set) {
    const box = h("input", { type: "checkbox", onchange: () => set(box.checked || undefined) });
    return { element: tick(label, box), show: (value) => (box.checked = Boolean(value)) };
  },
  /** With the blank "All", an option that is not set means every column; otherwise, none. */
  columns({ label, blank }, set) {
    const { header } = state.table;
    const usual = blank === "All" ? header : [];
    const onchange = () => {
      const names = header.filter((_, place) => boxes[place].checked);
      set(names.length === usual.length ? undefined : names);
    };
    const boxes = header.map(() => h("input", { type: "checkbox", onchange }));
    const ticks = header.length <= MOST_TICKED && header.map((name, at) => tick(name, boxes[at]));
    return {
      element: h("fieldset.row.wraps", { hidden: !ticks }, h("legend.quiet", label), ticks),
      show: (names = usual) =>
        boxes.forEach((box, at) => (box.checked = names.includes(header[at]))),
    };
  },
};

/** A group's controls, as far as the server says that they apply. Call `show` on each change. */
export function controls(group) {
  const [element, folded] = [h("div.controls"), h("div.controls")];
  const [isNewTable, isNewSituation] = [differing(), differing()];
  let [made, offered] = [[], []];

  const showOffered = () => made.forEach((c) => (c.element.hidden = !offered.includes(c.name)));
  const ask = newest("offered", (answer) => ((offered = answer?.names ?? offered), showOffered()));

  function make() {
    const options = state.setup.options.filter((o) => o.group === group && o.kind in KINDS);
    made = options.map((option) => {
      const set = (value) => setOptions(group, { [option.name]: value });
      return { ...option, isNew: differing(), ...KINDS[option.kind](option, set) };
    });
    const within = (isFolded) => made.filter((c) => c.folded === isFolded).map((c) => c.element);
    fill(element, within(false));
    fill(folded, within(true));
    showOffered();
  }

  function show() {
    if (!state.table) return;
    if (isNewTable(state.table.header)) make();
    const values = valuesOf(group);
    for (const { name, isNew, show: put } of made) if (isNew(values[name])) put(values[name]);
    const { table, search, estimating, offline } = state;
    const asked = { source: study.graph().source, query: study.query().query };
    const situation = { group, table, search, estimating, offline, ...asked };
    if (isNewSituation(situation)) ask(situation);
  }

  return { element, folded, show };
}
