// Undo and redo. A step holds the view that it was made in, and the parts that it replaced; or,
// where another study was opened, the id of the one that was left.

import { state, stored, update } from "./state.js";

const MOST_STEPS = 200;
const MOST_KEPT = 20;
const PAUSE = 1000; // in ms; keystrokes closer than this are one step
const KEY = "whyfore.steps";
const session = stored("sessionStorage");

const none = () => ({ past: [], future: [] });
const stacks = { study: none(), meter: none() }; // Cycles shows no other part, so it has its own
let lastTyped = -Infinity;
let turn = Promise.resolve();

/** Changes that wait for the server take turns, so that each starts from the last one's outcome. */
export const inTurn = (change) => (turn = turn.then(change).catch(reportError));

export const steps = () => stacks[state.tab === "meter" ? "meter" : "study"];

const replacedBy = (patch) => Object.fromEntries(Object.keys(patch).map((k) => [k, state[k]]));

function record(stack, step) {
  stack.past = [...stack.past.slice(1 - MOST_STEPS), step];
  stack.future = [];
}

/** Change the state, as a step that can be undone. */
export function commit(patch, { typing = false } = {}) {
  const stack = Object.keys(patch).join() === "meter" ? stacks.meter : stacks.study;
  if (!typing || performance.now() - lastTyped > PAUSE) {
    record(stack, { tab: state.tab, parts: replacedBy(patch) });
  }
  lastTyped = typing ? performance.now() : -Infinity;
  update(patch);
}

/** Change the state, as a consequence of the last step, with which it is undone. */
export function amend(patch) {
  const step = stacks.study.past.at(-1);
  if (step?.parts) step.parts = { ...replacedBy(patch), ...step.parts };
  update(patch);
}

export function recordLeaving(study) {
  record(stacks.study, { study });
  stacks.meter = none();
  lastTyped = -Infinity;
  update();
}

/** `enter` opens a study by its id, and resolves to whether it could. */
export async function travel(from, to, enter) {
  const [stack, study] = [steps(), state.id];
  const step = stack[from].at(-1);
  if (!step || (step.study && !(await enter(step.study)))) return;
  stack[from].pop();
  stack[to].push(step.study ? { study } : { tab: step.tab, parts: replacedBy(step.parts) });
  lastTyped = -Infinity;
  if (step.study) return update();
  const isInView = step.parts.drawing && ["draw", "why"].includes(state.tab);
  update({ tab: (!isInView && step.tab) || state.tab, ...step.parts });
}

/** Take up the steps that were given, or else those that this tab had before a reload. */
export function restoreSteps(given) {
  const kept = session.get(KEY);
  stacks.study = given ?? (kept?.id === state.id ? kept : none());
  addEventListener("pagehide", () => {
    const [past, future] = [stacks.study.past, stacks.study.future].map((s) => s.slice(-MOST_KEPT));
    session.remove(KEY);
    session.set(KEY, { id: state.id, past, future });
  });
}
