// Finding a place for each name: on its own shape, within the picture, and clear of the others.

import { area, between, bounds, clamp, contains, edges, gateOf } from "./geometry.js";

const STEPS = 16;
const MARGIN = 4;
const ARROW_ROOM = 44;

/** Each of `shapes` has `kind`, `points` in pixels and `size`, that of its label. Gives the labels' top left corners. */
export function placeLabels(shapes, pictureSize) {
  const areas = new Map(shapes.map((shape) => [shape, shape.kind === "line" ? 0 : area(shape.points)]));
  const taken = shapes.filter(({ kind }) => kind === "line").map(arrowBox);
  const places = new Map();
  const smaller = [];
  // The smallest choose first, since they have the least choice.
  for (const shape of [...shapes].sort((a, b) => areas.get(a) - areas.get(b))) {
    let best = { cost: Infinity };
    for (const centre of candidates(shape)) {
      const box = boxAround(centre, shape.size, pictureSize);
      const cost = 100 * taken.filter((other) => overlap(box, other)).length + misfit(box, shape, smaller);
      if (cost < best.cost) best = { cost, box };
      if (!cost) break;
    }
    taken.push(best.box);
    places.set(shape, best.box[0]);
    if (shape.kind !== "line") smaller.push(shape.points);
  }
  return shapes.map((shape) => places.get(shape));
}

/** Centres to try, from the top down. */
function candidates({ kind, points, size }) {
  const shares = Array.from({ length: STEPS + 1 }, (_, step) => step / STEPS);
  if (kind === "line") {
    const along = edges(points, false).flatMap((edge) => shares.map((share) => between(...edge, share)));
    return along.sort((a, b) => a[1] - b[1]);
  }
  const [[left, top], [right, bottom]] = bounds(points);
  const [across, down] = size.map((side) => side / 2 + 2 * MARGIN);
  const spread = (from, to, inset) =>
    to - from > 2 * inset
      ? shares.map((share) => from + inset + share * (to - from - 2 * inset))
      : [(from + to) / 2];
  const inside = spread(top, bottom, down).flatMap((y) => spread(left, right, across).map((x) => [x, y]));
  return [...inside, ...points];
}

/** How much of a label is off its own shape, or on a smaller one. Its centre matters most. */
function misfit([[left, top], [right, bottom]], { kind, points }, smaller) {
  if (kind === "line") return 0;
  const cost = (point) => 2 * !contains(points, point) + smaller.some((other) => contains(other, point));
  const middle = (left + right) / 2;
  const rim = [left, middle, right].flatMap((x) => [top, bottom].map((y) => [x, y]));
  return rim.reduce((sum, point) => sum + cost(point), 10 * cost([middle, (top + bottom) / 2]));
}

function boxAround(centre, size, pictureSize) {
  const corner = centre.map((at, axis) =>
    clamp(at - size[axis] / 2, MARGIN, pictureSize[axis] - size[axis] - MARGIN),
  );
  return [corner, corner.map((at, axis) => at + size[axis])];
}

function arrowBox({ points }) {
  const { middle, inwards } = gateOf(points);
  const reach = inwards.map((part) => 12 + Math.abs(part) * ARROW_ROOM);
  return [-1, 1].map((side) => middle.map((at, axis) => at + side * reach[axis]));
}

const overlap = (a, b) => [0, 1].every((axis) => a[0][axis] < b[1][axis] + 2 && b[0][axis] < a[1][axis] + 2);
