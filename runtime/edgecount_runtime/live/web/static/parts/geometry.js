// Points are [x, y].

export const distance = ([ax, ay], [bx, by]) => Math.hypot(bx - ax, by - ay);
export const between = ([ax, ay], [bx, by], share = 0.5) => [ax + share * (bx - ax), ay + share * (by - ay)];
export const clamp = (value, least, most) => Math.max(least, Math.min(most, value));

/** Each pair of neighbours, with the last and the first if the shape is closed. */
export function edges(points, isClosed = true) {
  return points
    .map((point, at) => [point, points[(at + 1) % points.length]])
    .slice(0, isClosed ? undefined : -1);
}

export function area(polygon) {
  return Math.abs(edges(polygon).reduce((sum, [[ax, ay], [bx, by]]) => sum + ax * by - bx * ay, 0)) / 2;
}

export function contains(polygon, [x, y]) {
  const crosses = ([[ax, ay], [bx, by]]) => ay > y !== by > y && x < ax + ((y - ay) * (bx - ax)) / (by - ay);
  return edges(polygon).filter(crosses).length % 2 === 1;
}

/** The top left and bottom right corners of the box around the points. */
export function bounds(points) {
  return [Math.min, Math.max].map((end) => [0, 1].map((axis) => end(...points.map((point) => point[axis]))));
}

/** The middle of a line's longest stretch, and the unit step from there towards its `in` side. */
export function gateOf(points) {
  const [from, to] = edges(points, false).sort((a, b) => distance(...b) - distance(...a))[0];
  const length = distance(from, to) || 1;
  return { middle: between(from, to), inwards: [(from[1] - to[1]) / length, (to[0] - from[0]) / length] };
}
