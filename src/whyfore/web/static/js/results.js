// Results of long work. The study keeps each as {inputs, value}, and only a finished job replaces
// it. Whether it still holds is decided here alone, by comparing its inputs with the study's.

import { call, download, saveAs } from "./api.js";
import { fill, h, toast } from "./dom.js";
import { button, folded, notice, obstacle, refusal } from "./parts.js";
import { same, state, stored, update, watch } from "./state.js";
import * as study from "./study.js";

const POLL = 120; // ms
const KEY = "whyfore.running";
const session = stored("sessionStorage");

const ESTIMATE = [
  study.table,
  () => (study.design() === "graph" ? study.graph() : {}), // a broken graph is told of first
  study.query,
  study.assignment,
  study.part("estimating"),
  study.others,
];
const following = (followUp, ...groups) => [
  ...ESTIMATE,
  () => ({ followUp }),
  ...groups.map(study.part),
];
const NEEDS = {
  check: [study.table, study.drawn],
  learned: [study.table, study.part("search"), study.part("knowledge")],
  estimate: ESTIMATE,
  effects: following("effects"),
  policy: following("policy", "treating"),
  refutation: following("refutation", "refuting"),
  causes: [study.table, study.graph, study.unusualRows],
  wayOut: [study.graph, study.query, study.audited, study.evidence],
};
const INPUT_NAMES = {
  whyfore: "the version of Whyfore",
  table: "the table, or how it is read",
  source: "the graph",
  learning: "the graph",
  query: "the query",
  design: "how the treatment was assigned",
  others: "the further tables",
  unusual: "the table of unusual rows",
  knowledge: "what you know already",
};

export const inputsOf = (work) => study.gathered(study.version, ...NEEDS[work]);

/** What has changed since a result was computed. */
function changesSince({ inputs }, now) {
  const all = Object.keys({ ...inputs, ...now }).filter((name) => !same(inputs[name], now[name]));
  const names = all.filter((name) => !all.includes("design") || INPUT_NAMES[name] !== "the graph");
  return [...new Set(names.map((name) => INPUT_NAMES[name] ?? "the settings"))];
}

/** A result's value, if it is about what the study says now. */
export const current = (work) =>
  state[work] && same(state[work].inputs, inputsOf(work)) ? state[work].value : null;

export const isRunning = (work) => Boolean(state.attempts[work] && !state.attempts[work].ended);
const attempting = (work, attempt) => ({ attempts: { ...state.attempts, [work]: attempt } });
const learnedPositions = () => state.learned?.value.document.graph.positions;

export async function run(work) {
  const inputs = inputsOf(work);
  if (inputs.blocked) return toast(inputs.blocked);
  cancel(work);
  const attempt = { inputs, study: state.id };
  update(attempting(work, attempt));
  const status = await call("run", { work, ...inputs, positions: learnedPositions() });
  if (state.attempts[work] === attempt) follow(work, status);
  else if (status.key) call("cancel", { key: status.key });
}

async function follow(work, status) {
  const { inputs, study: id } = state.attempts[work];
  for (;;) {
    const value = status.ended?.result;
    if (value) return update({ ...attempting(work, null), [work]: { inputs, value } });
    const attempt = { inputs, study: id, ...(status.error ? { ended: status } : status) };
    update(attempting(work, attempt));
    if (attempt.ended) return;
    await new Promise((wake) => setTimeout(wake, POLL));
    status = await call("progress", { key: attempt.key });
    if (state.attempts[work] !== attempt) return;
  }
}

function cancel(work) {
  if (!isRunning(work)) return;
  const { key, inputs } = state.attempts[work];
  if (key) call("cancel", { key });
  update(attempting(work, { inputs, ended: { cancelled: true } }));
}

/** A job carries on over a reload, and is cancelled when its study is left. */
export function followJobs() {
  for (const [work, attempt] of Object.entries(session.get(KEY) ?? {})) {
    if (!attempt?.key || attempt.ended || attempt.study !== state.id) continue;
    update(attempting(work, attempt));
    follow(work, attempt);
  }
  addEventListener("beforeunload", () => session.set(KEY, state.attempts));
  watch((changed) => {
    if (!changed("id") || !changed("framing")) return; // a copy is the same study
    Object.keys(NEEDS).forEach(cancel);
    update({ attempts: {} });
  });
}

/**
 * A result's place in a view: why it cannot be had, its job's progress, and what `render` makes of
 * it. A stale result is marked so or, with `withdraws`, not shown. Call `show` on each change.
 */
export function resultView(work, { id, label, action, look = "primary", withdraws }, render) {
  const [words, bar, notices] = [h("span.quiet"), h("progress", { "aria-label": label }), h("div")];
  const stop = button("Cancel", () => cancel(work));
  const running = h("div.row.centred", h("div.grow", words, bar), stop);
  const [starter, outcome] = [
    button(action, () => isRunning(work) || run(work), look),
    h("div", { id }),
  ];
  let [rendered, told] = [];

  function showProgress({ label: task = label, done, total }) {
    const share = total ? Math.min(done / total, 1) : null;
    words.textContent = `${task}${share ? `: ${Math.round(100 * share)}%` : "…"}`;
    if (share) bar.value = share;
    else bar.removeAttribute("value");
  }

  /** `value` is shown in the result's place, where the view has a better one. */
  function show(value) {
    const [now, attempt] = [inputsOf(work), state.attempts[work]];
    const kept = now.blocked ? null : state[work];
    const changes = kept ? changesSince(kept, now) : [];
    const result = withdraws && changes.length ? null : kept;
    const { error, cancelled } = (same(attempt?.inputs, now) && attempt.ended) || {};
    running.hidden = !isRunning(work);
    if (!running.hidden) showProgress(attempt);
    // Not `disabled`, which would cost the keyboard its place.
    starter.setAttribute("aria-disabled", isRunning(work) || Boolean(now.blocked));
    const stale = result && changes.length > 0 && changes.join("; ");
    const telling = [now.blocked && now, error, cancelled, stale];
    if (!same(told, (told = telling)))
      fill(
        notices,
        now.blocked && obstacle(now),
        error && refusal(error),
        cancelled && notice("info", null, "Cancelled."),
        stale &&
          notice("warning", "Out of date", `Changed since this result: ${stale}. ${action} again.`),
      );
    outcome.classList.toggle("stale", Boolean(stale));
    const showing = value ?? result?.value;
    if (showing !== rendered) fill(outcome, showing && renderedSafely(render, showing, result));
    rendered = showing;
  }

  return { starter, element: h("div", running, notices, outcome), show };
}

/** A result may have come from a file, and be of any form. */
function renderedSafely(render, value, result) {
  try {
    return render(value, result);
  } catch (fault) {
    console.info(fault);
    return refusal("This saved result is damaged; compute it again.");
  }
}

// The report and the code are made from the result's inputs, so a file cannot bring its own.

async function downloadReport({ currentTarget: pressed }, inputs) {
  if (pressed.ariaDisabled) return;
  pressed.ariaDisabled = true; // its charts take a moment to draw
  await download("report", inputs, "report.html");
  pressed.ariaDisabled = null;
}

async function downloadCode(inputs) {
  const { code, error } = await call("script", inputs);
  if (error) toast(error);
  else saveAs("analysis.py", code);
}

export const isRepeatable = ({ inputs }) => inputs.whyfore === state.setup.whyfore;

export const downloads = (result) =>
  isRepeatable(result) && [
    button("Report", (event) => downloadReport(event, result.inputs), "", "download"),
    button("Python code", () => downloadCode(result.inputs), "", "download"),
  ];

export function shownCode(result) {
  const text = h("pre");
  const element = folded("The code that reproduces this", text);
  element.ontoggle = async () => {
    const { code, error } = await call("script", result.inputs);
    text.textContent = code ?? error;
  };
  return isRepeatable(result) && element;
}
