// Showing what the library found: its charts, its frames and its verdict.

import { grown, h } from "../dom.js";
import { bullets, notice, quiet } from "../parts.js";

export const figures = (charts = []) =>
  charts.map(([caption, trees]) =>
    h(
      "figure",
      trees.map((tree) => grown(tree)),
      h("figcaption.quiet", caption),
    ),
  );

/** A frame, as `shown.py` gives it. */
export function sheet(frame, label) {
  if (!frame) return null;
  const { header, numeric, rows, of } = frame;
  const row = (tag) => (cells) =>
    h(
      "tr",
      cells.map((text, at) => h(`${tag}.${numeric[at] ? "number" : ""}`, String(text))),
    );
  const table = h("table", row("th")(header), rows.map(row("td")));
  return [
    h("div.sheet", { tabIndex: 0, role: "region", "aria-label": label }, table),
    of > rows.length && quiet(`These are the first ${rows.length} of ${of.toLocaleString("en")}.`),
  ];
}

export const findings = ({ verdict, look = "info", lines = [], charts, table, notes }, label) => [
  notice(look, null, h("span.verdict", verdict)),
  bullets(lines),
  figures(charts),
  sheet(table, label),
  bullets(notes),
];
