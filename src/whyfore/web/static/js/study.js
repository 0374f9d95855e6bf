// What the study says now, as the inputs of an answer. Every view takes its inputs from here.
//
// Each "need" gives some inputs, or `blocked`: the reason why nothing may be answered. With
// `waiting`, that reason will pass by itself.

import { edgeKey } from "./edges.js";
import { same, state } from "./state.js";

/** The inputs of several needs. The first reason to block stands. */
export function gathered(...needs) {
  const parts = needs.map((need) => need());
  return parts.find(({ blocked }) => blocked) ?? Object.assign({}, ...parts);
}

export const version = () => ({ whyfore: state.setup.whyfore });
export const part = (name) => () => ({ [name]: state[name] });

export function table() {
  const { table: file, arrival } = state;
  if (arrival?.error && file)
    return { blocked: `${arrival.name} was refused. In Data, keep ${file.name} or bring another.` };
  if (arrival && !arrival.error) return { blocked: `Reading ${arrival.name}…`, waiting: true };
  if (!file) return { blocked: "There is no table yet; bring one in Data.", empty: true };
  return { table: { key: file.key, name: file.name, options: file.options } };
}

/** The audit, if it is of the table as it is now read. */
export const audit = () => (same(state.audit?.inputs, table()) ? state.audit : null);

/** Blocks while the picture is not of the text. */
export function text() {
  const { error, unread } = state.drawing;
  if (unread) return { blocked: "The graph's text has not been read yet.", waiting: true };
  return error ? { blocked: `Correct the graph's text in Draw first. ${error}` } : {};
}

export const drawn = () =>
  gathered(text, () =>
    state.drawing.graph.nodes.length
      ? { source: state.drawing.source }
      : { blocked: "Draw a graph, learn one in Discover, or open an example.", empty: true },
  );

export const structure = ({ nodes, edges, latent, selected }) =>
  JSON.stringify([nodes, edges.map(edgeKey), latent, selected].map((some) => some.toSorted()));

/** Which graph Ask and Estimate show and use: the learned one, unless the user drew another. */
export function basis() {
  if (!state.learned) return "drawn";
  const { graph, error } = state.drawing;
  const differs = () => structure(graph) !== structure(state.learned.value.document.graph);
  return state.basis ?? (error || (graph.edges.length && differs()) ? "drawn" : "learned");
}

export const shown = () => (basis() === "learned" ? state.learned.value.document : state.drawing);

function learned() {
  const { inputs, value } = state.learned;
  const advice = "Learn again in Discover, or use the drawn graph.";
  if (!same(inputs.table, table().table))
    return {
      blocked: `The table, or how it is read, has changed since this graph was learned. ${advice}`,
    };
  if (inputs.whyfore !== version().whyfore)
    return { blocked: `Another version of Whyfore learned this graph. ${advice}` };
  const learning = { search: inputs.search, knowledge: inputs.knowledge };
  return { source: value.document.source, learning };
}

export const graph = () => (basis() === "learned" ? gathered(table, learned) : drawn());

export const observed = ({ nodes, latent, selected }) =>
  nodes.filter((name) => !latent.includes(name) && !selected.includes(name));

/** A node's name as a query must write it. */
export const spelt = (name, { graph: own, spellings } = state.drawing) =>
  spellings[observed(own).indexOf(name)];

/** The effect of the marked treatment on the marked outcome, if there is one of each. */
export function markedEffect() {
  const { exposure, outcome } = state.drawing.graph.roles;
  const isMarked = exposure.length === 1 && outcome.length === 1 && !state.drawing.error;
  return isMarked ? `ATE(${spelt(exposure[0])}, ${spelt(outcome[0])})` : null;
}

const NAME = String.raw`\s*((?:"(?:[^"\\]|\\.)*"|[^\s(),|=<>"]*)(?:\(t(?:-\d+)?\))?)\s*`;
const EFFECT = new RegExp(
  String.raw`^\s*(ATE|ETT|ATT|ATC|RR|OR|RMST)\(${NAME},${NAME}(?:\|([^()]*))?\)\s*$`,
);

/** The parts of a query that is one effect, as they are written. Either name may be blank. */
export function effect() {
  const found = (state.query.trim() || markedEffect())?.match(EFFECT);
  if (!found) return null;
  const [, measure, x, y, among = ""] = found;
  return { measure: measure === "ETT" ? "ATT" : measure, x, y, among: among.trim() };
}

/** The table's column that a query writes so. */
export const columnOf = (word) => state.audit?.variables?.[state.audit.spellings.indexOf(word)];

/** How the treatment was assigned. Until the user says, it is by the graph, if there is one. */
export function design() {
  const { graph: own, error, unread } = state.drawing;
  const hasGraph = state.learned || error || unread || own.edges.length;
  return state.design ?? (hasGraph && !state.estimating.adjust ? "graph" : "observed");
}

/** The graph, or the design that stands in for it, once that has what it cannot do without. */
export function assignment() {
  const [chosen, { adjust, through, running, cutoff }] = [design(), state.estimating];
  if (chosen === "graph") return graph();
  const { unit, time } = state.table?.options ?? {};
  const lacking = {
    observed: !adjust && !through && "Tick what came before the treatment, or choose “Randomised”.",
    "parallel-trends": !(unit && time) && "Choose the columns of the time and of the unit.",
    continuity: !(running && cutoff !== undefined) && "Give the running variable and its cutoff.",
  }[chosen];
  return lacking ? { blocked: lacking, empty: true } : { design: chosen };
}

export const others = () => (state.others.length ? { others: state.others } : {});

export function unusualRows() {
  const { attributing, unusual } = state;
  const { target, picking, mark, first } = attributing;
  if (shown().timed)
    return { blocked: "Root causes need a graph without lags; draw one in Draw.", empty: true };
  const picked = { value: mark, number: first, table: unusual }[picking] ?? null;
  if (target === undefined || picked === null)
    return { blocked: "Choose the variable to explain, and the unusual rows.", empty: true };
  return { attributing, ...(picking === "table" && { unusual }) };
}

export function query() {
  const { x, y } = effect() ?? {};
  if (x === "" || y === "")
    return { blocked: `The query still needs its ${x ? "outcome" : "treatment"}.`, empty: true };
  const asked = state.query.trim() ? state.query : markedEffect();
  const advice = "Choose a treatment and an outcome, or type a query such as ATE(X, Y).";
  if (!asked && state.drawing.error) return text(); // its marks may have been the question
  return asked ? { query: asked } : { blocked: advice, empty: true };
}

/** What is at hand for identification. Whatever names a node that has gone is left out. */
export function evidence() {
  const names = new Set(observed(shown().graph));
  const isThere = (name) => names.has(name);
  const told = state.binary.filter((name) => !audit()?.variables?.includes(name));
  const levels = [...told.map((name) => [name, null]), ...Object.entries(audit()?.binary ?? {})];
  return {
    experiments: state.experiments.filter((names) => names.every(isThere)),
    binary: Object.fromEntries(levels.filter(([name]) => isThere(name))),
    ...(state.sources.length && { sources: state.sources }),
  };
}

/** Blocks until the table, if there is one, has told which variables have two levels. */
export const audited = () =>
  table().table && !audit() ? { blocked: "Reading the table…", waiting: true } : {};

/** What an example's note speaks of. It is withdrawn when that changes. */
export const subject = ({ drawing, table: file } = state) => [structure(drawing.graph), file?.key];
