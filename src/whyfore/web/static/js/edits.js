// The edits that the picture offers, each a change to the graph's lists of names and edges.

import { edit } from "./drawing.js";
import { edgeKey, hasEdge } from "./edges.js";
import { edgeText } from "./parts.js";
import { state } from "./state.js";
import { spelt } from "./study.js";

export const ROLES = [
  { flag: "exposure", label: "Treatment", key: "t" },
  { flag: "outcome", label: "Outcome", key: "o" },
  { flag: "adjusted", label: "Adjusted", key: "a" },
  { flag: "latent", label: "Hidden", key: "h" },
  { flag: "selected", label: "Selected", key: "s" },
];

export const marked = (graph, flag) => graph.roles[flag] ?? graph[flag];

function setMarked(graph, flag, names) {
  (flag in graph.roles ? graph.roles : graph)[flag] = names;
}

function unmark(graph, name) {
  for (const { flag } of ROLES)
    setMarked(
      graph,
      flag,
      marked(graph, flag).filter((n) => n !== name),
    );
}

/** Give a role to exactly these nodes. A node has one role at a time, and hidden ones stay so. */
function assign(graph, flag, names) {
  const unseen = names.find((name) => graph.latent.includes(name) || graph.selected.includes(name));
  if (unseen !== undefined && flag in graph.roles) {
    const mark = graph.latent.includes(unseen) ? "Hidden" : "Selected";
    return `${unseen} is marked ${mark}; take that mark off first.`;
  }
  for (const name of names) unmark(graph, name);
  setMarked(graph, flag, names);
}

export const setRole = (flag, names) => edit((graph) => assign(graph, flag, names));

export const toggleRole = (name, flag) =>
  edit((graph) => {
    const names = marked(graph, flag);
    return assign(
      graph,
      flag,
      names.includes(name) ? names.filter((n) => n !== name) : [...names, name],
    );
  });

export function addNode(name, { x, y }) {
  return edit((graph) => {
    if (graph.nodes.includes(name)) return `There is already a node named ${name}.`;
    graph.nodes.push(name);
    graph.positions = { ...graph.positions, [name]: [Math.round(x), Math.round(y)] };
  });
}

export const addNodes = (names) => edit((graph) => graph.nodes.push(...names), { reframe: true });

// A quoted name, or a bare one, that is no value and no function.
const QUERY_WORD = /(=\s*)?("(?:[^"\\]|\\.)*"|[^\s()[\],|=<>!+*/"-]+)(\()?/g;

/** The query and the experiments follow the node. */
export function renameNode(old, name) {
  const swap = (each) => (each === old ? name : each);
  const along = (drawing) => {
    const [from, to] = [spelt(old), spelt(name, drawing)];
    const renamed = (all, value, word, call) => (word === from && !value && !call ? to : all);
    return {
      query: state.query.replace(QUERY_WORD, renamed),
      sources: state.sources.map((source) => source.replace(QUERY_WORD, renamed)),
      experiments: state.experiments.map((names) => names.map(swap)),
      binary: state.binary.map(swap),
    };
  };
  const change = (graph) => {
    if (graph.nodes.includes(name)) return `There is already a node named ${name}.`;
    graph.nodes = graph.nodes.map(swap);
    graph.edges = graph.edges.map(([a, mark, b]) => [swap(a), mark, swap(b)]);
    graph.positions = { ...graph.positions, [name]: graph.positions[old] };
    for (const { flag } of ROLES) setMarked(graph, flag, marked(graph, flag).map(swap));
  };
  return edit(change, { along });
}

export const removeNode = (name) =>
  edit((graph) => {
    graph.nodes = graph.nodes.filter((each) => each !== name);
    graph.edges = graph.edges.filter(([a, , b]) => a !== name && b !== name);
  });

export const moveNode = (name, to) =>
  edit((graph) => {
    graph.positions = { ...graph.positions, [name]: to(graph.positions[name]).map(Math.round) };
  });

export const tidy = () => edit((graph) => (graph.positions = {}), { reframe: true });

export const addEdge = (edge) => edit((graph) => graph.edges.push(edge));

/** Put other edges, or none, in the place of one. */
export const replaceEdge = (edge, ...others) =>
  edit((graph) => {
    const twin = others.find((other) => edgeKey(other) !== edgeKey(edge) && hasEdge(graph, other));
    if (twin) return `There is already an edge ${edgeText(twin)}.`;
    graph.edges = graph.edges.flatMap((each) =>
      edgeKey(each) === edgeKey(edge) ? others : [each],
    );
  });
