// Puts the page together. A panel is {id, label, element, refresh(changed), scene()}: it fills the
// side, and says what the stage shows. Only the panel in view does any work.

import { call } from "./api.js";
import { mountBanner } from "./banner.js";
import { mountStage, showScene } from "./canvas/stage.js";
import { byId, h, moveByArrows, toast } from "./dom.js";
import { readTexts } from "./drawing.js";
import { mountHeader } from "./header.js";
import { icon } from "./icons.js";
import { launch } from "./launch.js";
import { mountLesson } from "./lesson.js";
import { acceptDrops, auditTables } from "./opening.js";
import ask from "./panels/ask.js";
import causes from "./panels/causes.js";
import data from "./panels/data.js";
import discover from "./panels/discover.js";
import draw from "./panels/draw.js";
import estimate from "./panels/estimate.js";
import meter from "./panels/meter.js";
import why from "./panels/why.js";
import { followJobs } from "./results.js";
import { state, update, watch } from "./state.js";

const PANELS = [draw, why, ask, data, discover, estimate, causes, meter];

const tabs = PANELS.map(({ id, label }) =>
  h("button", { role: "tab", onclick: () => update({ tab: id }) }, icon(id), label),
);
let shown = null;

function showPanel(changed) {
  const panel = PANELS.find(({ id }) => id === state.tab) ?? draw;
  if (panel !== shown) {
    shown = panel;
    changed = () => true;
    tabs.forEach((tab, place) => tab.setAttribute("aria-selected", PANELS[place] === panel));
    byId("panel").replaceChildren(panel.element);
    byId("side").classList.toggle("wide", Boolean(panel.wide));
    byId("side").ariaLabel = panel.label;
    byId("side").scrollTop = 0;
  }
  panel.refresh(changed);
  showScene(panel.scene());
}

state.setup = await call("start");
if (state.setup.error) {
  toast(state.setup.error);
} else {
  await launch();
  byId("rail").append(...tabs);
  mountHeader();
  moveByArrows(byId("rail"));
  byId("skip").onclick = () => byId("canvas").focus();
  mountBanner();
  mountLesson();
  mountStage();
  acceptDrops();
  watch(showPanel);
  auditTables();
  followJobs();
  readTexts();
  update();
}
