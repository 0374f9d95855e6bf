// Puts the page together. A panel is {id, label, element, refresh(changed), scene()}: it fills the
// side, and says what the stage shows. Only the panel in view does any work.

import { call } from "./api.js";
import { mountBanner } from "./banner.js";
import { mountStage, showScene } from "./canvas/stage.js";
import { byId, fill, h, toast } from "./dom.js";
import { readTexts } from "./drawing.js";
import { mountHeader } from "./header.js";
import { icon } from "./icons.js";
import { launch } from "./launch.js";
import { acceptDrops, auditTables } from "./opening.js";
import ask from "./panels/ask.js";
import data from "./panels/data.js";
import discover from "./panels/discover.js";
import draw from "./panels/draw.js";
import estimate from "./panels/estimate.js";
import meter from "./panels/meter.js";
import why from "./panels/why.js";
import { iconButton, notice } from "./parts.js";
import { followJobs } from "./results.js";
import { differing, same, state, update, watch } from "./state.js";
import { subject } from "./study.js";

const PANELS = [draw, why, ask, data, discover, estimate, meter];

const tabs = PANELS.map(({ id, label }) =>
  h("button", { role: "tab", onclick: () => update({ tab: id }) }, icon(id), label),
);
const isNewHint = differing();
let shown = null;

function showPanel(changed) {
  const panel = PANELS.find(({ id }) => id === state.tab) ?? draw;
  if (panel !== shown) {
    shown = panel;
    changed = () => true;
    tabs.forEach((tab, place) => tab.setAttribute("aria-selected", PANELS[place] === panel));
    byId("panel").replaceChildren(panel.element);
    byId("side").classList.toggle("wide", Boolean(panel.wide));
    byId("side").scrollTop = 0;
  }
  showHint();
  panel.refresh(changed);
  showScene(panel.scene());
}

function showHint() {
  const { hint, tab } = state;
  const example = hint?.tab === tab && same(hint.about, subject()) && hint;
  if (!isNewHint(example)) return;
  const element = example && notice("info", example.title, example.hint);
  if (element) element.append(iconButton("close", "Hide this note", () => update({ hint: null })));
  fill(byId("hint"), element);
}

state.setup = await call("start");
if (state.setup.error) {
  toast(state.setup.error);
} else {
  await launch();
  byId("rail").append(...tabs);
  mountHeader();
  mountBanner();
  mountStage();
  acceptDrops();
  watch(showPanel);
  auditTables();
  followJobs();
  readTexts();
  update();
}
