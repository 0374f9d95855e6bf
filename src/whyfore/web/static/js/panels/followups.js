// What more can be asked of an estimate: each row's effect, whom to treat, and refutation.

import { download } from "../api.js";
import { controls } from "../controls.js";
import { h } from "../dom.js";
import { button, quiet } from "../parts.js";
import { current, isRepeatable, resultView, shownCode } from "../results.js";
import { differing, tried } from "../state.js";
import { findings, sheet } from "./findings.js";

const KINDS = [
  {
    work: "effects",
    title: "Does the effect vary?",
    lead: "Each row's effect, and the variables that modify it (heterogeneity).",
    action: "Find each row's effect",
    file: "effects.csv",
  },
  {
    work: "policy",
    title: "Whom to treat?",
    lead: "A short rule (a policy), chosen on half of the rows and valued on the others. The cost is for one row, in the outcome's units.",
    action: "Find a rule",
    group: "treating",
    file: "policy.csv",
  },
  {
    work: "refutation",
    title: "Can it be refuted?",
    lead: "The analysis is repeated where there should be no effect: with a placebo treatment, and with any negative controls.",
    action: "Try to refute it",
    group: "refuting",
  },
];

function section({ work, title, lead, action, group, file }) {
  const save = (inputs) => () => download("rows", inputs, file);
  const render = (value, result) => [
    findings(value, title),
    sheet(value.rows, "Each row's effect"),
    file &&
      isRepeatable(result) &&
      h("div.row", button(`Save every row as ${file}`, save(result.inputs), "", "download")),
    shownCode(result),
  ];
  const view = resultView(work, { id: work, label: "Working", action, look: "" }, render);
  const settings = group && controls(group);
  const element = h(
    "section.card",
    h("div.row.centred", h("b.grow", title), view.starter),
    quiet(lead),
    settings?.element,
    view.element,
  );
  function show() {
    settings?.show();
    view.show();
  }
  return { work, element, show };
}

const sections = KINDS.map(section);
export const followUps = h("div", { id: "follow-ups" });
const isNew = differing();

/** They are about the estimate, so they are shown only while that holds. */
export function showFollowUps() {
  const offered = tried(() => [...current("estimate").followUps]) ?? [];
  const shown = sections.filter(({ work }) => offered.includes(work));
  if (isNew(offered)) followUps.replaceChildren(...shown.map(({ element }) => element));
  for (const { show } of shown) show();
}
