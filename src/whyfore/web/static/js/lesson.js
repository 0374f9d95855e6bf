// What the open example teaches: its question, its data, the surprise and the reason.

import { newest } from "./api.js";
import { byId, fill, h } from "./dom.js";
import { folded, iconButton, quiet, table } from "./parts.js";
import { differing, same, state, update, watch } from "./state.js";
import { subject } from "./study.js";

const STACKED = matchMedia("(max-width: 960px)"); // as in frame.css
const [MOST_UNFOLDED, LEADING] = [4, 2]; // of the columns' meanings

function taught({ size, table: data, figures, reason, hint, origin, columns }) {
  const figure = ({ label, value, detail, causal }) =>
    h(
      causal ? "div.sound" : "div",
      h("span.quiet", label),
      h("strong", value),
      detail && h("span.quiet", detail),
    );
  const meaning = ([name, text]) => h("span", h("b", name), ` ${text}`);
  const glossary = (some) => h("p.quiet.columns", some.map(meaning));
  const cut = columns.length > MOST_UNFOLDED ? LEADING : columns.length;
  return [
    h("section", h("p.quiet", `${data.caption}; ${size}`), table("figures", data.header, data.rows)),
    h("section.surprise", figures.map(figure)),
    h("p", h("b", "Why. "), reason),
    h("p", h("b", "Try it. "), hint),
    glossary(columns.slice(0, cut)),
    cut < columns.length && folded("The other columns", glossary(columns.slice(cut))),
    quiet(origin),
  ];
}

function hide() {
  update({ hint: null });
  byId("canvas").focus();
}

export function mountLesson() {
  const [place, whole] = [byId("hint"), h("details")];
  const close = iconButton("close", "Hide this lesson", hide);
  const [isNewExample, isNewRequest, isNewView] = [differing(), differing(), differing()];
  const ask = newest("lesson", (lesson) => {
    if (!lesson?.question) return;
    const title = h("summary", h("b", `${lesson.title}.`), ` ${lesson.question}`);
    fill(whole, title, h("div.lesson", taught(lesson)));
    fill(place, whole, close);
  });

  // Above the graph where there is room, and otherwise at the head of the panel.
  const dock = () => byId(STACKED.matches ? "panel" : "stage").before(place);
  STACKED.addEventListener("change", dock);
  dock();

  watch(() => {
    const { hint, tab, offline } = state;
    const holds = hint && tab !== "meter" && same(hint.about, subject());
    const key = holds && state.setup.examples.find((each) => each.title === hint.title)?.key;
    if (isNewView([key, tab, state.id])) whole.open = hint?.tab === tab;
    if (isNewExample(key)) fill(place);
    if (isNewRequest([key, offline])) ask(key ? { key } : null);
  });
}
