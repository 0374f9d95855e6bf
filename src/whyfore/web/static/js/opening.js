// Bringing things in: examples, studies, graph files and tables, by menu or by drop.

import { call, newest, upload } from "./api.js";
import { h, toast } from "./dom.js";
import { open, opened } from "./drawing.js";
import { commit } from "./history.js";
import { setAside, switchTo } from "./keeping.js";
import { BLANK, differing, same, state, update, watch } from "./state.js";
import * as study from "./study.js";
import { isStudyFile, openStudy } from "./studyfile.js";

const SHEETS = [".csv", ".tsv", ".txt"]; // a graph may be saved so, but a table mostly is
const OF_THE_TABLE = [
  ...["search", "knowledge", "estimating", "treating", "refuting", "attributing", "design"],
  ...["basis", "others", "unusual", "check", "learned", "estimate", "causes"],
  ...["effects", "policy", "refutation"],
];

export async function openExample(key) {
  const { error, document, table, title, hint, tab, query } = await call("example", { key });
  if (error) return toast(error);
  const parts = { drawing: opened(document), table, tab, query };
  switchTo(null, { ...parts, hint: { title, hint, tab, about: study.subject(parts) } });
}

export async function openGraph(file) {
  const document = await upload("open", file, state.setup.limits.graph);
  if (document.error) toast(document.error);
  else open(document);
}

/** The table with the present one's options, if it has all of that one's columns. */
export function fitted(table) {
  const options = { ...state.table?.options, ...table.options };
  const isSame = table.key === state.table?.key && same(options, state.table.options);
  if (isSame) return { ...state.table, name: table.name };
  const fits = state.table?.header.every((name) => table.header.includes(name));
  return fits ? { ...table, options } : null;
}

/** `opening` is the encoding or the sheet, for a file that was refused without it. */
export async function openTable(file, opening) {
  const arrival = { name: file.name };
  const { tab } = state;
  update({ tab: "data", arrival });
  const limit = state.setup.limits.table;
  const { error, table, document } = await upload("upload", file, limit, opening);
  // What belongs to a table of other columns cannot stay, so it is kept as a study of its own.
  const isAnother = table && state.table && !fitted(table);
  if (isAnother) await setAside();
  if (state.arrival !== arrival) return;
  if (error) return update({ arrival: { ...arrival, error, file: file.size <= limit && file } });
  if (document) return (update({ arrival: null, tab }), open(document));
  const fresh = isAnother ? OF_THE_TABLE.map((part) => [part, BLANK[part]]) : [];
  if (isAnother && study.design() !== "graph") fresh.push(["query", ""]);
  commit({ ...Object.fromEntries(fresh), table: fitted(table) ?? table });
  update({ arrival: null });
}

export function chooseFile(use) {
  h("input", {
    type: "file",
    onchange: ({ target }) => target.files[0] && use(target.files[0]),
  }).click();
}

async function openDropped(file) {
  const suffixes = state.setup.graphSuffixes.filter((suffix) => !SHEETS.includes(suffix));
  if (await isStudyFile(file).catch(() => false)) return openStudy(file);
  const isGraph = suffixes.some((suffix) => file.name.toLowerCase().endsWith(suffix));
  return (isGraph ? openGraph : openTable)(file);
}

export function acceptDrops() {
  const showTarget = (shown) => document.body.classList.toggle("dropping", shown);
  addEventListener("dragover", (event) => {
    if (!event.dataTransfer.types.includes("Files")) return;
    event.preventDefault();
    showTarget(true);
  });
  addEventListener("dragleave", (event) => event.relatedTarget || showTarget(false));
  addEventListener("drop", async (event) => {
    showTarget(false);
    const files = [...event.dataTransfer.files];
    if (files.length) event.preventDefault();
    for (const file of files) await openDropped(file);
  });
}

/** Keep `state.audit` in step with the table and the way it is read. */
export function auditTables() {
  const isNew = differing();
  const ask = newest("audit", (audit, inputs) => update({ audit: audit && { ...audit, inputs } }));
  watch(() => {
    const inputs = study.table();
    if (isNew([inputs, state.offline])) ask(inputs.blocked ? null : inputs);
  });
}
