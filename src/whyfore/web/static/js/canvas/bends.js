// How far each edge bows out, so that it misses the nodes in its way and its own twin.

const CLEARANCE = 8;
const MOST_STEERED = 600; // in a denser picture no bend helps
const TRIALS = [0, ...[22, 44, 66, 88, 110, 140, 180].flatMap((bend) => [bend, -bend])];
const TWIN_BEND = 36;

/** The first of the bends whose curve touches no node. Boxes are {x, y, width, height}. */
function firstClear(trials, from, to, boxes) {
  const [dx, dy] = [to.x - from.x, to.y - from.y];
  const length = Math.hypot(dx, dy) || 1;
  const [nx, ny] = [-dy / length, dx / length];
  const touches = (box, bend) => {
    const x = box.x - from.x;
    const y = box.y - from.y;
    const along = (x * dx + y * dy) / (length * length);
    if (along <= 0 || along >= 1 || box === to) return false;
    const reach = (Math.abs(nx) * box.width + Math.abs(ny) * box.height) / 2 + CLEARANCE;
    return Math.abs(x * nx + y * ny - 2 * along * (1 - along) * bend) < reach;
  };
  return trials.find((bend) => !boxes.some((box) => touches(box, bend)));
}

/** A bend for each edge, given a Map of the nodes' boxes. */
export function bendsOf(edges, boxOf) {
  const boxes = [...boxOf.values()];
  const centre = ["x", "y"].map(
    (axis) => boxes.reduce((sum, box) => sum + box[axis], 0) / boxes.length,
  );
  const arrows = new Set(
    edges.filter(([, mark]) => mark !== "<->").map(([a, , b]) => `${a}\0${b}`),
  );
  return edges.map(([a, mark, b]) => {
    const [from, to] = [boxOf.get(a), boxOf.get(b)];
    const [dx, dy] = [to.x - from.x, to.y - from.y];
    if (a === b) return 0;
    if (mark !== "<->" && arrows.has(`${b}\0${a}`)) return TWIN_BEND;
    const outward = (from.y - centre[1]) * dx - (from.x - centre[0]) * dy > 0 ? 1 : -1;
    // Beside its own arrow, an arc bows inward, which leaves the outside to the longer arcs.
    const side = arrows.has(`${a}\0${b}`) || arrows.has(`${b}\0${a}`) ? -1 : 1;
    const arc = side * Math.min(30 + 0.25 * Math.hypot(dx, dy), 150);
    const trials = (mark === "<->" ? [arc, -arc, 1.6 * arc, -1.6 * arc] : TRIALS).map(
      (bend) => bend * outward || 0,
    );
    if (edges.length > MOST_STEERED) return trials[0];
    return firstClear(trials, from, to, boxes) ?? trials[0];
  });
}
