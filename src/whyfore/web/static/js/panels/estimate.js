// Estimate: a number with its confidence interval, its assumptions, the report and the code.

import { controls } from "../controls.js";
import { fill, grown, h } from "../dom.js";
import { bullets, folded, heading, notice } from "../parts.js";
import { current, downloads, resultView, shownCode } from "../results.js";
import { state } from "../state.js";
import { dropzone } from "./data.js";
import { basisScene, basisSwitch } from "./discover.js";
import { queryField } from "./query.js";

const view = resultView(
  "estimate",
  { id: "estimate", label: "Estimating", action: "Estimate", look: "primary.tall" },
  findings,
);
const query = queryField(() => view.starter.click());
const [empty, basis, settings] = [h("div"), basisSwitch(), controls("estimating")];
const more = folded("More options", settings.folded);
const body = h(
  "div",
  h("div.row", query.element, view.starter),
  basis.element,
  settings.element,
  more,
  view.element,
);

function findings({ figure, interval, answer, facts, assumptions, check, charts, notes }, result) {
  const chart = ([caption, trees]) =>
    h(
      "figure",
      trees.map((tree) => grown(tree)),
      h("figcaption.quiet", caption),
    );
  return [
    check?.harmless && notice("info", null, check.sentence),
    check?.rejected &&
      !check.harmless &&
      notice(
        "warning",
        check.sentence,
        "The answer rests on that graph. The Data view offers repairs.",
      ),
    h(
      "div.card",
      figure && h("div", h("span.figure", figure), h("span.quiet", interval ?? "")),
      h("p", answer),
      charts.map(chart),
      figure ? null : bullets(notes),
    ),
    h("div.row", downloads(result)),
    h(
      "table.facts",
      facts.map(([label, text]) => h("tr", h("th", label), h("td", text))),
    ),
    figure && notes.length > 0 && [h("h2", "Notes"), bullets(notes)],
    assumptions.length > 0 && folded("What the answer assumes", bullets(assumptions)),
    shownCode(result),
  ];
}

export default {
  id: "estimate",
  label: "Estimate",
  wide: true,
  element: h(
    "div",
    heading("Estimate", "Put a query to the table, as far as the graph allows."),
    empty,
    body,
  ),
  refresh(changed) {
    body.hidden = !state.table;
    if (changed("table")) fill(empty, !state.table && dropzone());
    for (const part of [query, basis, settings, view]) part.show();
    more.hidden = !settings.folded.childElementCount;
  },
  scene() {
    const graph = current("estimate")?.document?.graph;
    if (!graph) return basisScene();
    const caption =
      "The learned graph, with the directions that this answer supposes; see its notes.";
    return { id: `supposed ${JSON.stringify(graph.positions)}`, graph, caption };
  },
};
