// Names sorted into groups: the tiers of an order in time, and what each regime set.

import { call } from "../api.js";
import { setOptions } from "../controls.js";
import { fill, h, toast } from "../dom.js";
import { commit } from "../history.js";
import { field, quiet, removableChip, select } from "../parts.js";
import { differing, state } from "../state.js";

/** A labelled line of chips, with a list of the `open` names that can join them. */
function group(label, names, open, set, blank) {
  const chip = (name) => removableChip(name, () => set(names.filter((other) => other !== name)));
  const add = (name) => set([...names, name]);
  return h(
    "div.chips",
    { role: "group", "aria-label": label },
    h("span.quiet", label),
    names.map(chip),
    open.length > 0 && select(`Add to ${label}`, open, "", add, names.length ? "Add…" : blank),
  );
}

export const tiers = h("div", { id: "tiers" });
const hasNewTiers = differing();

export function showTiers(variables) {
  const known = state.knowledge.tiers ?? [];
  if (!hasNewTiers([known, variables])) return;
  const open = variables.filter((name) => !known.flat().includes(name));
  const set = (place) => (names) => {
    const { tiers: _, ...rest } = state.knowledge;
    const kept = [...known, []].with(place, names).filter((tier) => tier.length);
    commit({ knowledge: { ...rest, ...(kept.length && { tiers: kept }) } });
  };
  const lines = open.length ? [...known, []] : known;
  fill(
    tiers,
    h("h2", "Order in time"),
    quiet("Earliest first. No edge leads from a later tier to an earlier one."),
    lines.map((names, at) => group(`Tier ${at + 1}`, names, open, set(at), "Add…")),
  );
}

export const regimes = h("div", { id: "regimes" });
const hasNewRegimes = differing();

/** Each regime starts as observation, in which nothing was set. */
async function chooseRegime(column) {
  const { table } = state;
  const { values, error } = column ? await call("regimes", { table, column }) : {};
  if (state.table !== table) return;
  if (error) return (toast(error), hasNewRegimes(null), showRegimes());
  const targets = values && Object.fromEntries(values.map((value) => [value, []]));
  setOptions("reading", { regime: column, targets });
}

export function showRegimes() {
  const { header = [], options = {} } = state.table ?? {};
  if (!hasNewRegimes([header, options])) return;
  const { regime, targets = {}, weights, time, unit, columns = header } = options;
  const variables = columns.filter((name) => ![regime, weights, time, unit].includes(name));
  const line = ([value, names]) => {
    const set = (some) => setOptions("reading", { targets: { ...targets, [value]: some } });
    const open = variables.filter((name) => !names.includes(name));
    return group(`${regime} = ${value}`, names, open, set, "Nothing was set");
  };
  fill(
    regimes,
    h("div.controls", field("Regime", select("Regime", header, regime, chooseRegime, "None"))),
    quiet(
      regime
        ? "Set by experiment, in the rows of each regime:"
        : "The column that says which experiment each row is from, if there were experiments.",
    ),
    Object.entries(targets).map(line),
  );
}
