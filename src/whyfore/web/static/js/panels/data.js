// Data: the table, how it is read, its audit, and whether it fits the graph.

import { download } from "../api.js";
import { controls, setOptions } from "../controls.js";
import { fill, h } from "../dom.js";
import { addNodes } from "../edits.js";
import { icon } from "../icons.js";
import { chooseFile, openTable } from "../opening.js";
import {
  bullets,
  button,
  counted,
  field,
  folded,
  heading,
  iconButton,
  notice,
  quiet,
  refusal,
  select,
  table,
} from "../parts.js";
import { differing, state, update } from "../state.js";
import * as study from "../study.js";
import { checkSection, repairScene, showCheck } from "./check.js";
import { regimes, showRegimes } from "./groups.js";

const TYPES = ["continuous", "count", "ordinal", "nominal", "binary"];
const MOST_OFFERED = 300; // columns that can be drawn at a click

const [arrival, summary] = [h("div"), h("div")];
const reading = controls("reading");
const restorer = button(
  "Restore the evident types",
  () => setOptions("reading", { types: undefined }),
  "small",
);
const variables = h("div", { id: "audit" });
const optionSection = folded(
  "How it is read: counts, time, codes, columns and regimes",
  reading.element,
  regimes,
  restorer,
);
const isNewSummary = differing();
let audited = null;

export function dropzone() {
  const formats = `CSV, Excel, Parquet, Stata, SPSS or SAS, up to ${state.setup.limits.table >> 20} MB`;
  return h(
    "button.dropzone",
    { onclick: () => chooseFile(openTable) },
    icon("upload"),
    h("b", "Drop a table here, or choose one"),
    h("span.quiet", formats),
  );
}

/** A refused file can be sent again with what its refusal asks for. */
function secondTry(file) {
  const [name, label] = /\.xls[xm]?$/i.test(file.name)
    ? ["sheet", "Sheet"]
    : ["encoding", "Encoding"];
  const input = h("input", { required: true, spellcheck: false });
  const onsubmit = (event) => {
    event.preventDefault();
    openTable(file, { [name]: input.value.trim() });
  };
  return h("form.row.retry", { onsubmit }, field(label, input), h("button", "Read it again"));
}

function showArrival({ arrival: coming, table: file }) {
  const keep =
    coming?.error && file && button(`Keep ${file.name}`, () => update({ arrival: null }));
  const reason = coming?.error
    ? refusal(coming.error)
    : coming && notice("info", null, `Reading ${coming.name}…`);
  fill(
    arrival,
    reason,
    coming?.file?.size > 0 && secondTry(coming.file),
    keep &&
      h(
        "div.row",
        keep,
        button("Choose another", () => chooseFile(openTable)),
      ),
  );
}

function showSummary({ table: file, drawing }, audit) {
  if (!file) return fill(summary, dropzone());
  const size = audit?.variables
    ? `${counted(audit.rows, "row")} of ${counted(audit.variables.length, "variable")}`
    : "";
  const known = new Set([...drawing.graph.nodes, ...drawing.columns]);
  const undrawn = (audit?.variables ?? [])
    .filter((name) => !known.has(name))
    .map((name) => (drawing.timed ? `${name}(t)` : name));
  const save = () => download("table", { table: file }, file.name);
  fill(
    summary,
    h(
      "div.card.row.centred",
      h("div.grow", h("b", file.name), h("div.quiet", size)),
      !file.key.startsWith("lent-") && iconButton("download", "Save this table", save),
      button("Replace", () => chooseFile(openTable)),
    ),
    audit?.error && refusal(audit.error),
    audit?.variables &&
      !drawing.graph.edges.length &&
      h(
        "div.card",
        h("b", "What would you like to know?"),
        quiet("To estimate an effect, you need only say what came before the treatment."),
        h(
          "div.row.wraps",
          button("Estimate an effect", () => update({ tab: "estimate" }), "primary", "arrow"),
          button("Learn a graph", () => update({ tab: "discover" })),
        ),
      ),
    undrawn.length > 0 &&
      undrawn.length <= MOST_OFFERED &&
      button(
        `Add ${counted(undrawn.length, "variable")} to the graph`,
        () => addNodes(undrawn),
        "",
        "plus",
      ),
  );
}

function showVariables({ columns, variables: names, notes }) {
  const declare = (name, type) =>
    setOptions("reading", { types: { ...state.table.options.types, [name]: type } });
  const retype = (name, labels) => (type) => declare(name, (type === "ordinal" && labels) || type);
  const ranking = (name, labels) =>
    h("input", {
      "aria-label": `Levels of ${name}, lowest first`,
      value: labels.join(" < "),
      onchange: ({ target }) => declare(name, target.value.trim().split(/ +< +/)),
    });
  const row = ({ name, type, values, labels, missing }) => [
    h("b", name),
    select(`Type of ${name}`, TYPES, type, retype(name, labels)),
    type === "ordinal" && labels ? ranking(name, labels) : h("span.quiet", values),
    missing ? missing.toLocaleString("en") : "–",
  ];
  fill(
    variables,
    h("h2", "Audit"),
    notes.length ? bullets(notes) : quiet("Nothing in the table needs care."),
    table("", ["Variable", "Type", "Values", "Missing"], columns.map(row)),
    names.length > columns.length && quiet(`These are the first ${columns.length} variables.`),
  );
}

export default {
  id: "data",
  label: "Data",
  element: h(
    "div",
    heading("Bring data", "The table is read on this machine, and goes nowhere else."),
    arrival,
    summary,
    optionSection,
    h("div.card", { id: "fit" }, checkSection),
    variables,
  ),
  refresh(changed) {
    const { table: file, drawing } = state;
    const [audit, isRead] = [study.audit(), !study.table().blocked];
    if (changed("arrival", "table")) showArrival(state);
    if (isNewSummary([file, drawing.source]) || audit !== audited) showSummary(state, audit);
    if (audit !== audited && audit?.error) optionSection.open = true;
    // While the same file is read in another way, its variables wait, and keep the focus.
    const isComing = isRead && !audit && state.audit?.inputs.table.key === file.key;
    variables.setAttribute("aria-busy", isComing);
    if (audit?.columns && audit !== audited) showVariables(audit);
    else if (!audit?.columns && !isComing) fill(variables);
    audited = audit;
    reading.show();
    showRegimes();
    showCheck();
    restorer.hidden = !file?.options.types;
    summary.hidden = Boolean(file) && !isRead;
    optionSection.hidden = !isRead;
    checkSection.parentElement.hidden = !isRead || Boolean(study.drawn().empty);
  },
  scene: repairScene,
};
