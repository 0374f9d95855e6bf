// How nodes and edges look. No meaning rests on colour alone: roles also differ in outline, and
// paths in width.

const FONT_SIZE = 14;
const [LONGEST_LINE, MOST_LINES, LINE_HEIGHT] = [32, 3, 16];
const NODE_HEIGHT = 34;

const css = (name) =>
  getComputedStyle(document.documentElement).getPropertyValue(`--${name}`).trim();
const family = () => css("font").replaceAll('"', "");
const ruler = document.createElement("canvas").getContext("2d");

/** A name is never cut, or two might look the same. A long one breaks, between words if it can. */
export function labelled(name) {
  const letters = [...name.replace(/\s/g, " ")];
  const lines = [];
  for (let left = Math.min(Math.ceil(letters.length / LONGEST_LINE), MOST_LINES); left; left--) {
    const even = Math.ceil(letters.length / left);
    const near = [0, 1, -1, 2, -2, 3, -3, 4, -4, 5, -5].map((shift) => even + shift);
    const cut = left > 1 && near.find((at) => /[ _.-]/.test(letters[at - 1]));
    lines.push(letters.splice(0, cut || even).join(""));
  }
  ruler.font = `600 ${FONT_SIZE}px ${family()}`;
  const widest = Math.max(...lines.map((line) => ruler.measureText(line).width));
  return {
    label: lines.join("\n"),
    width: Math.max(Math.ceil(widest) + 24, 42),
    height: NODE_HEIGHT + LINE_HEIGHT * (lines.length - 1),
  };
}

const END_SHAPES = { "<": "triangle", ">": "triangle", o: "circle", "-": "none" };
export const endsOf = (mark) => ({ tail: END_SHAPES[mark[0]], head: END_SHAPES[mark.at(-1)] });

const stroke = (colour, width) => ({
  "line-color": css(colour),
  "source-arrow-color": css(colour),
  "target-arrow-color": css(colour),
  width,
});
const filled = (colour) => ({
  "background-color": css(colour),
  "border-color": css(colour),
  color: css("on-fill"),
  "font-weight": 600,
});
const halo = (colour) => ({
  "outline-color": css(colour),
  "outline-width": 4,
  "outline-opacity": 0.4,
  "outline-offset": 2,
});

export function stylesheet() {
  const rules = {
    core: { "active-bg-opacity": 0 },
    "node, edge": { "font-family": family(), "overlay-opacity": 0, "min-zoomed-font-size": 4 },
    node: {
      label: "data(label)",
      width: "data(width)",
      height: "data(height)",
      "text-wrap": "wrap",
      "font-size": FONT_SIZE,
      shape: "round-rectangle",
      "corner-radius": NODE_HEIGHT / 2,
      "text-valign": "center",
      color: css("ink"),
      "background-color": css("card"),
      "border-width": 1.5,
      "border-color": css("edge"),
    },
    "node.exposure": filled("main"),
    "node.outcome": filled("ink"),
    "node.adjusted": {
      "corner-radius": 2,
      "border-width": 2.5,
      "border-color": css("ink"),
      "background-color": css("wash"),
      color: css("ink"),
    },
    "node.latent": {
      "border-style": "dashed",
      color: css("muted"),
      "background-color": css("page"),
    },
    "node.sampled": {
      "corner-radius": 2,
      "border-style": "double",
      "border-width": 5,
      "border-color": css("ink"),
    },
    "node.asked": {
      "border-color": css("main"),
      "border-width": 2.5,
      "background-color": css("main-soft"),
      color: css("ink"),
    },
    "node.outer": { "border-color": css("second"), "border-width": 2.5 },
    "node.inner": { "border-color": css("second"), "border-width": 2.5, ...halo("second") },
    "node.chosen, node.aimed": halo("main"),
    edge: {
      ...stroke("edge", 1.5),
      "curve-style": "straight",
      "arrow-scale": 1.1,
      "source-arrow-shape": "data(tail)",
      "target-arrow-shape": "data(head)",
      "source-distance-from-node": 2,
      "target-distance-from-node": 2,
      "font-size": 11.5,
      color: css("ink"),
      "text-background-color": css("page"),
      "text-background-opacity": 1,
      "text-background-padding": 2,
      "text-background-shape": "round-rectangle",
    },
    "edge[bend != 0]": {
      "curve-style": "unbundled-bezier",
      "control-point-distances": "data(bend)",
    },
    "edge:loop": { "curve-style": "bezier", "control-point-step-size": 50 },
    "edge[tail = 'circle']": { "source-arrow-fill": "hollow" },
    "edge[head = 'circle']": { "target-arrow-fill": "hollow" },
    "edge.hidden": { "line-style": "dashed", "line-dash-pattern": [6, 4] },
    "edge[label != '']": { label: "data(label)" },
    "edge.causal, edge.required": stroke("main", 2.6),
    "edge.biasing, edge.witness": { ...stroke("second", 4), "arrow-scale": 0.9 },
    "edge.proposed": { ...stroke("second", 2.6), "line-style": "dotted" },
    "edge.traced": stroke("ink", 2.2),
    "edge.cyclic": { ...stroke("bad", 4), "arrow-scale": 0.9 },
    "edge.off": { "line-style": "dotted", "line-opacity": 0.6 },
    "edge[thickness > 0]": { width: "data(thickness)" },
    "edge.chosen": {
      "underlay-color": css("main"),
      "underlay-opacity": 0.25,
      "underlay-padding": 6,
    },
    "edge.faint": { opacity: 0.3 },
    "node.faint": { "border-opacity": 0.3, "background-color": css("page"), color: css("muted") },
  };
  return Object.entries(rules).map(([selector, style]) => ({ selector, style }));
}
