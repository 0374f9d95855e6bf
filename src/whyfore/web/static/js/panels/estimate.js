// Estimate: from a question and a design to a number, its assumptions, the report and the code.

import { call } from "../api.js";
import { controls } from "../controls.js";
import { fill, h } from "../dom.js";
import { bullets, folded, heading, notice, quiet, refusal } from "../parts.js";
import { current, downloads, isRepeatable, isRunning, resultView, shownCode } from "../results.js";
import { state } from "../state.js";
import * as study from "../study.js";
import { dropzone } from "./data.js";
import { designScene, designSwitch, showDesign } from "./design.js";
import { basisScene, basisSwitch } from "./discover.js";
import { figures } from "./findings.js";
import { followUps, showFollowUps } from "./followups.js";
import { otherTables, showOtherTables } from "./others.js";
import { queryField } from "./query.js";
import { question, showQuestion } from "./question.js";

const view = resultView(
  "estimate",
  { id: "estimate", label: "Estimating", action: "Estimate", look: "primary.tall" },
  findings,
);
const query = queryField(() => view.starter.click());
const [empty, basis, settings] = [h("div"), basisSwitch(), controls("estimating")];
const panel = controls("reading", ["unit", "time"]);
const assignment = h(
  "div",
  designSwitch,
  basis.element,
  panel.element,
  settings.element,
  folded("More options, and further tables", settings.folded, otherTables),
);
const asking = h("div.row.asking", query.element, view.starter);
const body = h("div", question, assignment, asking, view.element, followUps);
let wasRunning = false;

/** These plots take a moment to draw, so they wait until they are asked for. */
function diagnostics(result) {
  const plots = h("div", quiet("Drawing…"));
  const element = folded("Diagnostic plots", plots);
  const draw = async () => {
    const { charts, error } = await call("diagnostics", result.inputs);
    fill(plots, error ? refusal(error) : charts.length ? figures(charts) : quiet("None applies."));
  };
  element.addEventListener("toggle", draw, { once: true });
  return isRepeatable(result) && element;
}

function findings(value, result) {
  const { figure, interval, answer, warnings = [], facts, assumptions, check, notes } = value;
  return [
    check?.harmless && notice("info", null, check.sentence),
    check?.rejected &&
      !check.harmless &&
      notice(
        "warning",
        check.sentence,
        "The answer rests on that graph. The Data view offers repairs.",
      ),
    warnings.map((text) => notice("warning", null, text)),
    h(
      "div.card",
      figure && h("div", h("span.figure", figure), h("span.quiet", interval ?? "")),
      h("p", answer),
      figures(value.charts),
      figure ? null : bullets(notes),
    ),
    h("div.row", downloads(result)),
    h(
      "table.facts",
      facts.map(([label, text]) => h("tr", h("th", label), h("td", text))),
    ),
    figure && notes.length > 0 && [h("h2", "Notes"), bullets(notes)],
    assumptions.length > 0 && folded("What the answer assumes", bullets(assumptions)),
    figure && diagnostics(result),
    shownCode(result),
  ];
}

export default {
  id: "estimate",
  label: "Estimate",
  wide: true,
  element: h(
    "div",
    heading("Estimate", "What does a treatment do to an outcome? Choose them, or type any query."),
    empty,
    body,
  ),
  refresh(changed) {
    const design = study.design();
    body.hidden = !state.table;
    if (changed("table")) fill(empty, !state.table && dropzone());
    for (const part of [query, basis, settings, view]) part.show();
    for (const show of [showQuestion, showDesign, showOtherTables, showFollowUps]) show();
    if (design === "parallel-trends") panel.show();
    panel.element.hidden = design !== "parallel-trends";
    basis.element.hidden = design !== "graph";
    assignment.hidden = !state.design && design !== "graph" && Boolean(study.query().blocked);
    // The answer comes below the choices, which may fill the window.
    if (wasRunning && !isRunning("estimate")) asking.scrollIntoView({ block: "start" });
    wasRunning = isRunning("estimate");
  },
  scene() {
    if (study.design() !== "graph") return designScene(settings.choices("adjust"));
    const graph = current("estimate")?.document?.graph;
    if (!graph) return basisScene();
    const caption =
      "The learned graph, with the directions that this answer supposes; see its notes.";
    return { id: `supposed ${JSON.stringify(graph.positions)}`, graph, caption };
  },
};
