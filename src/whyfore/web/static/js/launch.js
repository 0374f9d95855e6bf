// Which study the page opens with: the address's, the command line's, or the last one.

import { call } from "./api.js";
import { open, opened } from "./drawing.js";
import { restoreSteps } from "./history.js";
import { enter, enterBlank, handOver, keep, store } from "./keeping.js";
import { fitted } from "./opening.js";
import { BLANK, state, stored, update } from "./state.js";
import { subject } from "./study.js";
import { partsOf, readStudy } from "./studyfile.js";

const FIRST_STUDY = "0".repeat(16);
const [RELEASED, MIGRATED] = ["whyfore.1.", "whyfore.migrated"];
const local = stored("localStorage");

/** What the first workbench kept in the browser becomes a study, once. Its own copy stays. */
async function migrate() {
  const keys = local.keys(RELEASED);
  if (!keys.length || local.get(MIGRATED)) return;
  const kept = Object.fromEntries(keys.map((key) => [key.slice(RELEASED.length), local.get(key)]));
  const { id, study, steps } = await call("migrate", { kept });
  if (!id) return;
  const parts = partsOf(study);
  if (parts.hint) parts.hint.about = subject({ ...BLANK, ...parts });
  if ((await store(parts, id)).error) return;
  local.set(MIGRATED, true);
  const renewed = (some) => some.map((parts) => ({ parts: partsOf(parts) }));
  return { id, steps: { past: renewed(steps.past), future: renewed(steps.future) } };
}

/** A saved study that the command line named. Resolves to whether it could be opened. */
async function openSaved(name) {
  const { file, error: lost } = await call("download/saved");
  const { error, study } = file ? await readStudy(new File([file], name)) : { error: lost };
  update(error ? { message: { text: error } } : partsOf(study));
  return !error;
}

/** What the command line named is opened once, and never over the user's edits. */
async function openArguments({ launch, document, table, saved }) {
  if (saved && !state.launched && !(await openSaved(saved))) return;
  const { launched: last, drawing } = state;
  if (last?.launch === launch) return;
  const patch = { launched: { launch, source: document?.source, table: table?.key } };
  if (!last && !saved) patch.tab = document ? "draw" : "data";
  if (table && table.key !== last?.table) patch.table = fitted(table) ?? table;
  const differsFrom = (source) => drawing.source !== source || drawing.error || drawing.unread;
  if (document && differsFrom(document.source)) {
    if (!last || !differsFrom(last.source)) patch.drawing = opened(document);
    else {
      const also = document.source === last.source ? "" : ", which has changed too";
      const text = `Your edits are kept, so this is not the graph that the command named${also}.`;
      patch.message = { text, label: "Open that graph", act: () => open(document) };
    }
  }
  update(patch);
}

export async function launch() {
  const { opening, current, latest } = state.setup;
  const asked = new URLSearchParams(location.search).get("study");
  const [migrated, moved] = [await migrate(), await handOver()];
  const last = migrated?.id ?? [...moved.keys()].at(-1) ?? latest;
  const id = asked ?? (opening ? (current ?? opening.id) : last) ?? FIRST_STUDY;
  if (!(await enter(moved.get(id) ?? id))) enterBlank();
  restoreSteps(migrated?.id === id ? migrated.steps : null);
  if (opening?.id === id) {
    if (!asked && !current && last && last !== id)
      update({ message: { text: "The study that you had open last is under Open." } });
    await openArguments(opening);
  }
  keep();
}
