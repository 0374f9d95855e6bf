// Edges, as [a, mark, b].

export const MARKS = ["->", "<->", "--", "o->", "o-o", "o--"];

/** The same for an edge however it is written round. */
export function edgeKey([a, mark, b]) {
  const isSymmetric = ["<->", "--", "o-o"].includes(mark);
  return JSON.stringify(isSymmetric && b < a ? [b, mark, a] : [a, mark, b]);
}

export const hasEdge = ({ edges }, edge) => edges.some((each) => edgeKey(each) === edgeKey(edge));
