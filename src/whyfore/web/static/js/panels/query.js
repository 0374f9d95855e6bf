// The field for a query, which completes names. Ask and Estimate each have one, on the same text.

import { fill, h } from "../dom.js";
import { state, update } from "../state.js";
import { audit, markedEffect, shown, spelt } from "../study.js";

const ESTIMANDS = "ATE ETT ATT ATC RR OR RMST CDE NDE NIE TIE PN PS PNS".split(" ");
const KEYWORDS = ["P(", "E[", "do(", ...ESTIMANDS.map((name) => `${name}(`)];
const MOST_OFFERED = 8;
let fields = 0;

/** The start of the name that the caret is in: an open quotation, or a run of letters. */
function stemOf(before) {
  const rest = before.replace(/"(?:[^"\\]|\\.)*"/g, " ");
  return (rest.match(/".*$/) ?? rest.match(/[^\s()[\],|=<>!+*/-]*$/))[0];
}

/** The rest of that name, after the caret, which a completion replaces too. */
function tailOf(stem, after, word) {
  const quoted = stem.startsWith('"') && after.match(/^(?:[^"\\]|\\.)*"(?=[\s,|=<>!()[\]]|$)/);
  const [tail] = quoted || after.match(/^[^\s()[\],|=<>!+*/"-]*/);
  return word.endsWith(after[tail.length]) && word.endsWith("(") ? `${tail}(` : tail;
}

function completions(stem) {
  const names = [...new Set([...shown().spellings, ...(audit()?.spellings ?? [])])];
  const bare = (text) => text.replace(/^"/, "").toLowerCase();
  const fitting = [...names, ...KEYWORDS].filter(
    (word) => stem && bare(word).startsWith(bare(stem)),
  );
  if (fitting.every((word) => word === stem)) return [];
  return fitting.sort((a, b) => (b === stem) - (a === stem)).slice(0, MOST_OFFERED);
}

export function queryField(onEnter = () => {}) {
  const popup = h("div.popup", { id: `completions-${++fields}`, role: "listbox", hidden: true });
  const input = h("input", {
    role: "combobox",
    "aria-label": "Query",
    "aria-controls": popup.id,
    "aria-autocomplete": "list",
    spellcheck: false,
    autocomplete: "off",
  });
  const stem = () => stemOf(input.value.slice(0, input.selectionStart));
  let [offered, active] = [[], 0];

  function offer(words, place = 0) {
    [offered, active] = [words, place];
    popup.hidden = !words.length;
    input.setAttribute("aria-expanded", !popup.hidden);
    input.setAttribute("aria-activedescendant", words.length ? `${popup.id}-${place}` : "");
    fill(
      popup,
      words.map((word, at) =>
        h(
          "div",
          {
            id: `${popup.id}-${at}`,
            role: "option",
            "aria-selected": at === place,
            onpointerdown: (event) => (event.preventDefault(), accept(word)),
          },
          word,
        ),
      ),
    );
  }

  function accept(word) {
    const [caret, start] = [input.selectionStart, stem()];
    const tail = tailOf(start, input.value.slice(caret), word);
    input.setRangeText(word, caret - start.length, caret + tail.length, "end");
    offer([]);
    update({ query: input.value });
  }

  input.oninput = () => {
    offer(completions(stem()));
    update({ query: input.value });
  };
  input.onblur = () => offer([]);
  input.onkeydown = (event) => {
    const step = (by) => () => offer(offered, (active + by + offered.length) % offered.length);
    const take = () => accept(offered[active]);
    const actions = offered.length
      ? { ArrowDown: step(1), ArrowUp: step(-1), Enter: take, Tab: take, Escape: () => offer([]) }
      : { Enter: onEnter };
    if (!actions[event.key] || event.isComposing) return;
    event.preventDefault();
    actions[event.key]();
  };
  return {
    element: h("div.completing.grow", input, popup),
    show() {
      if (input.value !== state.query) input.value = state.query;
      input.placeholder = markedEffect() ?? "P(Y | do(X))";
    },
  };
}

/** Queries of each rung on the marked treatment and outcome, as [label, text]. */
export function starters() {
  const { spellings } = shown();
  if (spellings.length < 2) return [];
  const marked = (role) => spelt(state.drawing.graph.roles[role][0], shown());
  const x = marked("exposure") ?? spellings.find((name) => name !== marked("outcome"));
  const y = marked("outcome") ?? spellings.findLast((name) => name !== x);
  return [
    ["Seeing", `P(${y} | ${x})`],
    ["Doing", `P(${y} | do(${x}))`],
    ["Imagining", `P(${y}[${x}=0]=1 | ${x}=1)`],
    ["ATE", `ATE(${x}, ${y})`],
    ["ETT", `ETT(${x}, ${y})`],
  ];
}
