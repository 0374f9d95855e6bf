// The page's one state: the parts of the study, which keeping.js saves, and what is passing.

export const EMPTY_DRAWING = {
  graph: {
    kind: "dag",
    nodes: [],
    edges: [],
    latent: [],
    selected: [],
    positions: {},
    roles: { exposure: [], outcome: [], adjusted: [] },
  },
  source: "dag {\n}", // the server's own text for the picture
  text: "", // what the editor holds, which may not parse
  unread: false, // whether the server has yet to see that text
  error: null,
  spellings: [],
  columns: [],
  timed: false,
  cyclic: [],
  declared: null, // "mag" or "pag", where the marks alone might not say so
  pinned: false, // whether the user has placed the nodes
  places: {}, // where nodes lay that have left the text, in case they return
  cleared: null, // while the text is blank, the graph that it had
};

/** The study. `study.py` has each part's shape. */
export const BLANK = {
  drawing: EMPTY_DRAWING,
  table: null,
  others: [], // further tables, which an estimate combines with that one
  unusual: null, // a table of rows whose root cause is sought
  query: "",
  experiments: [],
  binary: [],
  sources: [],
  search: { method: "auto", resamples: 30 },
  knowledge: { required: [], forbidden: [] },
  estimating: {},
  treating: {},
  refuting: {},
  attributing: { picking: "value" },
  design: null,
  basis: null,
  meter: null,
  // Each of these is {inputs, value}; see results.js.
  check: null,
  learned: null,
  estimate: null,
  effects: null,
  policy: null,
  refutation: null,
  causes: null,
  wayOut: null,
  hint: null,
  launched: null, // what the command line last opened in this study
  tab: "draw",
};

export const state = {
  ...BLANK,
  id: null, // the study's, in the server's store
  setup: null, // what the server offers
  audit: null,
  arrival: null, // a table on its way in, or why it was refused
  attempts: {}, // for each kind of result, the job that is running, or why it gave nothing
  offline: false,
  message: null, // {text, label, act}, which stays until it is closed
  framing: 0, // counts the times that the stage should fit the graph afresh
};

const listeners = [];

/** `listener` is called after each update, with a function that says whether some keys changed. */
export const watch = (listener) => listeners.push(listener);

export function update(patch = {}) {
  const keys = Object.keys(patch).filter((key) => state[key] !== patch[key]);
  Object.assign(state, patch);
  for (const listener of listeners) listener((...some) => some.some((key) => keys.includes(key)));
}

const inOrder = (_, value) =>
  value?.constructor === Object
    ? Object.fromEntries(Object.entries(value).sort(([a], [b]) => (a < b ? -1 : 1)))
    : value;

/** Whether two values are equal as data. */
export const same = (a, b) => a === b || JSON.stringify(a, inOrder) === JSON.stringify(b, inOrder);

/** A function that says whether its argument differs from the one that it was last given. */
export function differing() {
  let last = null;
  return (value) => !same(last, (last = [value]));
}

/** JSON in one of the browser's stores, which may be full or forbidden. */
export const stored = (store) => ({
  keys: (prefix) =>
    tried(() => Object.keys(window[store]).filter((k) => k.startsWith(prefix))) ?? [],
  get: (key) => tried(() => JSON.parse(window[store].getItem(key))),
  set: (key, value) => tried(() => window[store].setItem(key, JSON.stringify(value))),
  remove: (key) => tried(() => window[store].removeItem(key)),
});

/** What `act` gives, or null if it throws. */
export function tried(act) {
  try {
    return act();
  } catch {
    return null;
  }
}
