// Tables beside the main one: further sources for an estimate, or unusual rows to explain.

import { upload } from "../api.js";
import { fill, h, toast } from "../dom.js";
import { commit } from "../history.js";
import { chooseFile } from "../opening.js";
import { button, quiet, removableChip } from "../parts.js";
import { differing, state } from "../state.js";

/** Ask for a table, and commit what `placed` makes of it. A script tells tables by their names. */
export function chooseTable(placed) {
  chooseFile(async (file) => {
    const { id } = state;
    if (file.name === state.table.name)
      return toast(`The main table is named ${file.name} too; rename this one.`);
    toast(`Reading ${file.name}…`);
    const { error, table } = await upload("upload", file, state.setup.limits.table);
    if (!table) return toast(error ?? `${file.name} holds a graph; choose a table.`);
    if (state.id === id) commit(placed(table));
    toast("");
  });
}

export const otherTables = h("div", { id: "others" });
const isNew = differing();

export function showOtherTables() {
  if (!isNew(state.others)) return;
  const without = ({ name }) => state.others.filter((other) => other.name !== name);
  const add = () => chooseTable((table) => ({ others: [...without(table), table] }));
  fill(
    otherTables,
    h(
      "div.chips",
      state.others.map((one) => removableChip(one.name, () => commit({ others: without(one) }))),
      button("Add a table", add, "", "plus"),
    ),
    quiet(
      "Such as a survey of the people to whom a trial's result should carry over. Columns are matched by name; “Answer for” then chooses the population.",
    ),
  );
}
