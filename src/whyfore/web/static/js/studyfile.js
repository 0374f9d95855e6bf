// A study as one JSON file, with its table. The browser packs and unpacks the table, so that a
// large one never sits in the server's memory, and a study can be saved while the server is down.

import { call, saveAs, upload } from "./api.js";
import { toast } from "./dom.js";
import { drawingOf } from "./drawing.js";
import { switchTo } from "./keeping.js";
import { BLANK, EMPTY_DRAWING, state, update } from "./state.js";

export const SUFFIX = ".whyfore.json";
const PIECE = 3 * 2 ** 12; // bytes; a multiple of 3 needs no padding

export async function isStudyFile(file) {
  const head = await file.slice(0, 200).text();
  return file.name.endsWith(SUFFIX) || head.includes(`"${state.setup.studyFile.format}"`);
}

function packed(bytes) {
  try {
    return { text: new TextDecoder("utf-8", { fatal: true, ignoreBOM: true }).decode(bytes) };
  } catch {
    let base64 = "";
    for (let at = 0; at < bytes.length; at += PIECE)
      base64 += btoa(String.fromCharCode(...bytes.subarray(at, at + PIECE)));
    return { base64 };
  }
}

function unpacked({ text, base64 }) {
  if (typeof text === "string") return text;
  const letters = atob(base64);
  return new Uint8Array(letters.length).map((_, at) => letters.charCodeAt(at));
}

async function tableContent({ key, name }) {
  const { file } = key.startsWith("lent-")
    ? {}
    : await call("download/table", { table: { key, name } });
  if (file) return packed(new Uint8Array(await file.arrayBuffer()));
  const text = `The study is saved without ${name}, which the workbench does not hold. Keep that file with it.`;
  update({ message: { text } });
}

const furtherTables = ({ others = [], unusual }) => [...others, ...(unusual ? [unusual] : [])];

export async function saveStudy() {
  const study = Object.fromEntries(Object.keys(BLANK).map((part) => [part, state[part]]));
  const { text, graph, source, error, unread, pinned } = study.drawing;
  const pictured = error || unread ? source : undefined;
  study.drawing = { text, positions: graph.positions, pictured, pinned };
  delete study.launched;
  const content = { ...state.setup.studyFile, study };
  if (study.table) content.table = await tableContent(study.table);
  for (const one of furtherTables(study))
    (content.tables ??= {})[one.key] = await tableContent(one);
  const name = study.table?.name.replace(/^.*[\\/]|\.[^.]*$/g, "") || "study";
  saveAs(name + SUFFIX, JSON.stringify(content, null, 1));
}

/** The state's parts for those that the server has checked. */
export function partsOf(study) {
  const parts = Object.entries(study).map(([part, value]) => [part, value ?? BLANK[part]]);
  const { drawing } = study;
  const whole = drawing && { ...(drawing.graph ? drawingOf(drawing) : EMPTY_DRAWING), ...drawing };
  return { ...Object.fromEntries(parts), ...(whole && { drawing: whole }) };
}

/** A file's study, once the server has checked it and holds its tables. */
export async function readStudy(file) {
  const damaged = { error: `${file.name} is damaged, or is not a study; open another copy.` };
  try {
    const { table, tables = {}, ...content } = JSON.parse(await file.text());
    const answer = await call("study", { content, name: file.name });
    if (answer.error) return answer;
    const further = furtherTables(answer.study).map((one) => [one, tables[one.key]]);
    const all = [[answer.study.table, table], ...further].filter(([, bytes]) => bytes);
    for (const [{ key, name }, bytes] of all) {
      const own = new File([unpacked(bytes)], name);
      const held = await upload("upload", own, state.setup.limits.table);
      if (state.offline) return held;
      if (held.table?.key.slice(0, 64) !== key.slice(0, 64))
        return { error: `${file.name} is damaged: its table is not the one that was saved.` };
    }
    return answer;
  } catch {
    return damaged;
  }
}

export async function openStudy(file) {
  const { error, study } = await readStudy(file);
  if (error) return update({ message: { text: error } });
  await switchTo(null, partsOf(study));
  toast(`Opened ${file.name}.`);
}
