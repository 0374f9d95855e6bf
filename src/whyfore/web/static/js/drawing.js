// Changes to the drawn graph. They take turns, and the server makes the text or picture to match.

import { call } from "./api.js";
import { toast } from "./dom.js";
import { hasEdge } from "./edges.js";
import { amend, commit, inTurn } from "./history.js";
import { EMPTY_DRAWING, state, update, watch } from "./state.js";
import * as study from "./study.js";

const MOST_REARRANGED = 30; // while typing, a small graph that nobody has placed is laid out anew
const MOST_PLACES = 1000;

const declaredBy = ({ kind }) => (["mag", "pag"].includes(kind) ? kind : null);

/** The state's `drawing` for a document from the server. */
export function drawingOf(document) {
  const text = document.graph.nodes.length ? document.source : "";
  return {
    ...EMPTY_DRAWING,
    ...document,
    text,
    declared: declaredBy(document.graph),
    pinned: true,
  };
}

export const opened = (document) =>
  document ? { ...drawingOf(document), pinned: document.graph.edges.length > 0 } : EMPTY_DRAWING;

/** The study without what was said of the last graph. */
function forAnotherGraph() {
  const bound = state.setup.options.filter((option) => option.of_graph).map(({ name }) => name);
  const others = Object.entries(state.estimating).filter(([name]) => !bound.includes(name));
  return { experiments: [], binary: [], sources: [], estimating: Object.fromEntries(others) };
}

/** Replace the graph, and any other parts of the state, in one step. */
export function open(document, others = {}) {
  const parts = { drawing: opened(document), basis: null, ...others };
  return inTurn(() => commit({ ...forAnotherGraph(), ...parts, framing: state.framing + 1 }));
}

/**
 * Apply `change` to a copy of the graph; it may return a sentence, to refuse. `along` gives the
 * study's other parts for the new drawing. Resolves to whether the edit was made.
 */
export function edit(change, { reframe = false, along } = {}) {
  const refuse = (sentence) => (toast(sentence.split("\n")[0]), false);
  return inTurn(async () => {
    const before = state.drawing;
    const graph = { ...structuredClone(before.graph), kind: before.declared };
    const objection = study.text().blocked ?? change(graph);
    if (typeof objection === "string") return refuse(objection);
    const document = await call("picture", { graph });
    if (document.error) return refuse(document.error);
    if (state.drawing !== before)
      return refuse("The text changed meanwhile; make that edit again.");
    const drawing = { ...drawingOf(document), declared: before.declared, places: before.places };
    // Where only places changed, the text keeps its comments and its order, unless it gives places.
    if (document.source === before.source && !before.text.includes("pos="))
      drawing.text = before.text;
    commit({ drawing, ...along?.(drawing), ...(reframe && { framing: state.framing + 1 }) });
    return true;
  });
}

/** Take what the user typed. Text that does not parse is kept, beside the last good picture. */
export const type = (text) =>
  commit({ drawing: { ...state.drawing, text, unread: true } }, { typing: true });

function isAnother(old, graph) {
  const known = new Set(old.nodes);
  const stayed = graph.nodes.filter((name) => known.has(name)).length;
  const sharesNoEdge = old.edges.length > 1 && !graph.edges.some((edge) => hasEdge(old, edge));
  return 2 * stayed < Math.max(old.nodes.length, graph.nodes.length) || sharesNoEdge;
}

async function read() {
  const before = state.drawing;
  const { text, graph, pinned, unread } = before;
  if (!unread) return;
  const positions = { ...before.places, ...graph.positions };
  const keeps = pinned || graph.nodes.length > MOST_REARRANGED;
  const document = await call("text", { text, positions: keeps ? positions : {} });
  if (state.drawing !== before || state.offline) return;
  if (document.error) return update({ drawing: { ...before, ...document, unread: false } });
  const [old, { nodes }] = [before.cleared ?? graph, document.graph];
  const isNew = 2 * nodes.filter((name) => Object.hasOwn(positions, name)).length < nodes.length;
  const gone = Object.entries(positions).filter(([name]) => !nodes.includes(name));
  const drawing = {
    ...drawingOf(document),
    text,
    pinned: pinned && !isNew,
    places: pinned ? Object.fromEntries(gone.slice(-MOST_PLACES)) : {},
    cleared: nodes.length ? null : old,
  };
  if (nodes.length && old.nodes.length && isAnother(old, document.graph)) amend(forAnotherGraph());
  update({ drawing, framing: state.framing + (isNew || !keeps || !graph.nodes.length) });
}

/** Text is read as soon as it can be, however it came: by typing, by undo, or from an earlier page. */
export function readTexts() {
  const ask = () => state.drawing.unread && !state.offline && inTurn(read);
  watch((changed) => changed("drawing", "offline") && ask());
  ask();
}
