// Line icons on a 24 by 24 grid.

import { grown } from "./dom.js";

const ring = (x, y, r) => `M${x - r} ${y}a${r} ${r} 0 1 0 ${2 * r} 0a${r} ${r} 0 1 0 ${-2 * r} 0`;

const PATHS = {
  draw: "M4 20l1-5L16 4l4 4L9 19zM13.5 6.5l4 4",
  why: `M2 12s3.5-7 10-7 10 7 10 7-3.5 7-10 7S2 12 2 12z${ring(12, 12, 3)}`,
  ask: "M18 7V4H6l7 8-7 8h12v-3",
  data: "M4 5h16v14H4zM4 10h16M4 14.5h16M10 5v14",
  discover: `${ring(10.5, 10.5, 6.5)}M15.5 15.5L21 21M10.5 8v5M8 10.5h5`,
  estimate: `M3 12h6M15 12h6M3 8v8M21 8v8${ring(12, 12, 3)}`,
  causes: `${ring(12, 5, 2.5)}M12 7.5V13M6 17v-4h12v4M6 20v.1M18 20v.1`,
  meter: "M20 11A8 8 0 0 0 5.5 7.5M5 3v5h5M4 13a8 8 0 0 0 14.5 3.5M19 21v-5h-5",
  undo: "M9 14L4 9l5-5M4 9h10a5.5 5.5 0 0 1 0 11h-3",
  redo: "M15 14l5-5-5-5M20 9H10a5.5 5.5 0 0 0 0 11h3",
  down: "M6 9l6 6 6-6",
  plus: "M12 5v14M5 12h14",
  close: "M6 6l12 12M18 6L6 18",
  arrow: "M5 12h14M13 6l6 6-6 6",
  bin: "M4 7h16M9 7V4h6v3M6 7l1 13h10l1-13",
  fit: "M4 9V4h5M15 4h5v5M20 15v5h-5M9 20H4v-5",
  tidy: "M9 3h6v5H9zM3 16h6v5H3zM15 16h6v5h-6zM12 8v4M6 16v-4h12v4",
  upload: "M12 16V4M7 9l5-5 5 5M4 16v4h16v-4",
  download: "M12 4v12M7 11l5 5 5-5M4 16v4h16v-4",
  tick: "M5 13l4.5 4.5L19 7",
  forbid: `${ring(12, 12, 9)}M6 6l12 12`,
  info: `${ring(12, 12, 9)}M12 11v5.5M12 7.6v.1`,
  good: `${ring(12, 12, 9)}M8 12.5l3 3 5-6`,
  warning: "M12 3.5L21.5 20h-19zM12 10v4M12 17v.1",
  error: `${ring(12, 12, 9)}M12 7.5V13M12 16.4v.1`,
};

export function icon(name) {
  const attributes = { class: "icon", viewBox: "0 0 24 24", "aria-hidden": "true" };
  return grown(["svg", attributes, [["path", { d: PATHS[name] }, []]]]);
}
