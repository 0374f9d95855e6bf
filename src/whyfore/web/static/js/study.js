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

export function query() {
  const asked = state.query.trim() ? state.query : markedEffect();
  const advice = "Type a query, such as ATE(X, Y), or mark a treatment and an outcome.";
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
  };
}

/** Blocks until the table, if there is one, has told which variables have two levels. */
export const audited = () =>
  table().table && !audit() ? { blocked: "Reading the table…", waiting: true } : {};

/** What an example's note speaks of. It is withdrawn when that changes. */
export const subject = ({ drawing, table: file } = state) => [structure(drawing.graph), file?.key];
