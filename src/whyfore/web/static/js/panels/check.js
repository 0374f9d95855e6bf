// Testing the drawn graph on the table, and accepting a repair.

import { drawnScene, looks } from "../canvas/stage.js";
import { h } from "../dom.js";
import { edgeKey, MARKS } from "../edges.js";
import { addEdge } from "../edits.js";
import {
  bullets,
  button,
  counted,
  edgeText,
  folded,
  independence,
  line,
  notice,
  quiet,
  table,
} from "../parts.js";
import { current, resultView, run } from "../results.js";
import { state, tried } from "../state.js";

const view = resultView(
  "check",
  { id: "check", label: "Testing the graph", action: "Check the graph", withdraws: true },
  verdict,
);

/** An estimate on the drawn graph has checked it too, and knows if a failure touches the answer. */
function found() {
  const estimate = current("estimate");
  return (estimate && !state.estimate.inputs.learning && estimate.check) || current("check");
}

async function accept(edge) {
  if (await addEdge(edge)) run("check");
}

function testTable(tests) {
  const row = ({ x, y, given, effect_size: size, adjusted_p_value: p, rejected }) => {
    const cells = [
      independence(x, y, given),
      size?.toFixed(2),
      p < 0.001 ? "< 0.001" : p?.toFixed(3),
    ];
    return rejected ? cells.map((cell) => h("b", cell)) : cells;
  };
  return table("figures", ["The graph implies", "Effect size", "Adjusted p"], tests.map(row));
}

function verdict({ sentence, rejected, harmless, tests, repairs, notes }) {
  const repair = (edge) =>
    line(
      edgeText(edge),
      button("Accept", () => accept(edge), "small", "plus"),
    );
  return [
    notice(harmless || !tests.length ? "info" : rejected ? "warning" : "good", null, sentence),
    rejected && !harmless && quiet("Estimate tells whether these failures touch a query's answer."),
    repairs.length > 0 && [
      quiet("Edges that would repair it, best first:"),
      h("div.list", repairs.map(repair)),
    ],
    tests.length > 0 &&
      folded(`${counted(tests.length, "test")}, the worst fit first`, testTable(tests)),
    bullets(notes),
  ];
}

export const checkSection = h(
  "div",
  h("div.row.centred", h("b.grow", "Do the data fit the graph?"), view.starter),
  view.element,
);

/** The drawn graph, with each repair as a ghost that a click accepts. */
export function repairScene() {
  const { graph } = state.drawing;
  const isDrawable = ([a, mark, b]) =>
    MARKS.includes(mark) && graph.nodes.includes(a) && graph.nodes.includes(b);
  const repairs = tried(() => found().repairs.filter(isDrawable)) ?? [];
  if (!repairs.length) return drawnScene();
  const edgeLooks = new Map(looks(repairs, "proposed"));
  return drawnScene({
    graph: { ...graph, edges: [...graph.edges, ...repairs] },
    edgeLooks,
    legend: [["proposed", "A repair; click to accept it"]],
    onTap: ({ edge }) => edge && edgeLooks.has(edgeKey(edge)) && accept(edge),
  });
}

export const showCheck = () => view.show(found());
