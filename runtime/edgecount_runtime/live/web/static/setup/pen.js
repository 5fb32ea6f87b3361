// Drawing and reshaping on the picture, with a mouse, a finger or the arrow keys.

import { between, bounds, clamp, distance, edges } from "../parts/geometry.js";
import { setChildren, svg } from "../shared/dom.js";
import { leastPoints } from "./draft.js";

// In the screen's pixels.
const DRAG_FROM = 6;
const SNAP = 8;
const REACH = 16;
const SHORTEST_TO_SPLIT = 64;

const rounded = (place) => place.map((part) => Math.round(1000 * part) / 1000);

export class Pen {
  #picture;
  #draft;
  #onChange;
  #marks = svg("svg");
  #press = null;
  #hover = null;

  /** The shape that is being drawn, with `kind` and `points`; or null. */
  sketch = null;

  constructor(picture, draft, onChange) {
    [this.#picture, this.#draft, this.#onChange] = [picture, draft, onChange];
    picture.element.append(this.#marks); // over the names too
    const listen = (type, react) =>
      picture.element.addEventListener(type, (event) => event.isPrimary && react(event));
    listen("pointerdown", (event) => this.#down(event));
    listen("pointermove", (event) => this.#move(event));
    listen("pointerup", (event) => this.#up(event));
    listen("pointercancel", () => (this.#press = null));
  }

  /** Start to draw a shape of this kind, or stop with null. */
  start(kind) {
    this.sketch = kind && { kind, points: [] };
    this.#hover = null;
    this.#draft.choose(null);
  }

  get canFinish() {
    return this.sketch?.points.length >= leastPoints(this.sketch?.kind);
  }

  finish(points = this.sketch.points) {
    const { kind } = this.sketch;
    this.sketch = null;
    this.#draft.add(kind, points);
  }

  takeBack() {
    if (!this.sketch.points.pop()) this.sketch = null;
    this.#onChange();
  }

  /** Move the chosen corner, or else the chosen shape, by so many pixels. */
  nudge(pixels) {
    const step = pixels.map((part, axis) => part / this.#picture.size[axis]);
    const { chosen, corner } = this.#draft;
    this.#draft.change(() => {
      if (corner === null) chosen.points = shifted(chosen.points, step);
      else [chosen.points[corner]] = shifted([chosen.points[corner]], step);
    }, "nudge");
  }

  draw() {
    const toPixels = this.#picture.toPixels;
    this.#picture.element.toggleAttribute("data-drawing", Boolean(this.sketch));
    if (this.sketch) {
      const points = this.#preview().map(toPixels);
      const outline = svg(this.sketch.kind === "line" ? "polyline" : "polygon", {
        class: "sketch",
        points: points.join(" "),
      });
      return setChildren(
        this.#marks,
        outline,
        this.sketch.points.map((point) => handle(toPixels(point), {})),
      );
    }
    const { chosen, corner } = this.#draft;
    const points = chosen?.points.map(toPixels) ?? [];
    setChildren(
      this.#marks,
      edges(points, chosen?.kind !== "line").map(
        (edge, at) =>
          distance(...edge) >= SHORTEST_TO_SPLIT && handle(between(...edge), { "data-edge": at }, 4),
      ),
      points.map((point, at) => handle(point, { "data-corner": at, "data-selected": at === corner })),
    );
  }

  #down(event) {
    if (event.button) return;
    const place = this.#picture.placeOf(event);
    const { corner, edge, shape } =
      event.target.closest("[data-corner], [data-edge], [data-shape]")?.dataset ?? {};
    const draft = this.#draft;
    this.#picture.element.setPointerCapture(event.pointerId);
    this.#press = { place, isDrag: false };
    if (this.sketch) return;
    if (corner) draft.choose(draft.index, Number(corner));
    else if (edge) {
      const at = Number(edge) + 1;
      draft.choose(draft.index, at);
      const middle = between(...edges(draft.chosen.points)[edge]);
      draft.change(() => draft.chosen.points.splice(at, 0, rounded(middle)), "drag");
    } else draft.choose(shape ? Number(shape) : null);
    this.#press.points = draft.chosen?.points;
  }

  #move(event) {
    const place = this.#picture.placeOf(event);
    const press = this.#press;
    if (press) press.isDrag ||= this.#apart(press.place, place) >= DRAG_FROM;
    if (this.sketch) {
      this.#hover = this.#snapped(place);
      return this.draw();
    }
    const { chosen, corner } = this.#draft;
    if (!press?.isDrag || !chosen) return;
    this.#draft.change(() => {
      if (corner !== null) chosen.points[corner] = this.#snapped(place);
      else
        chosen.points = shifted(
          press.points,
          place.map((part, axis) => part - press.place[axis]),
        );
    }, "drag");
  }

  #up(event) {
    const [press, preview] = [this.#press, this.sketch && this.#preview()];
    this.#press = this.#hover = null;
    if (!this.sketch || !press) return;
    const { kind, points } = this.sketch;
    const place = this.#snapped(this.#picture.placeOf(event));
    const isLong = (axis) => Math.abs(place[axis] - press.place[axis]) * this.#picture.size[axis] >= REACH;
    if (!points.length && press.isDrag && (kind === "line" ? [0, 1].some(isLong) : [0, 1].every(isLong)))
      return this.finish(preview);
    // A second click on the last corner, as in a double click, ends it like one on the first.
    const isEnd =
      points.length > 0 && [points[0], points.at(-1)].some((end) => this.#apart(end, place) < REACH);
    if (!isEnd) points.push(place);
    if (this.canFinish && (isEnd || kind === "line")) this.finish();
    else this.#onChange();
  }

  /** The sketch as it would be if the pointer were let go. A first drag makes a whole line or a rectangle. */
  #preview() {
    const { kind, points } = this.sketch;
    if (!this.#hover) return points;
    if (points.length || !this.#press?.isDrag) return [...points, this.#hover];
    const [from, to] = [this.#snapped(this.#press.place), this.#hover];
    return kind === "line" ? [from, to] : [from, [to[0], from[1]], to, [from[0], to[1]]];
  }

  /** A place near another shape's corner or the picture's edge goes there, so that zones can tile it. */
  #snapped(place) {
    const corners = this.#draft.shapes.flatMap((shape) => (shape === this.#draft.chosen ? [] : shape.points));
    const toEdge = (part, axis) =>
      Math.abs(part - Math.round(part)) * this.#picture.size[axis] < SNAP ? Math.round(part) : part;
    return [...(corners.find((corner) => this.#apart(corner, place) < SNAP) ?? rounded(place.map(toEdge)))];
  }

  #apart(...places) {
    return distance(...places.map(this.#picture.toPixels));
  }
}

/** The points moved together, as far as the picture lets them. */
function shifted(points, step) {
  const [least, most] = bounds(points);
  const allowed = step.map((part, axis) => clamp(part, -least[axis], 1 - most[axis]));
  return points.map((point) => rounded(point.map((part, axis) => part + allowed[axis])));
}

function handle([cx, cy], attributes, r = 7) {
  return svg(
    "g",
    { class: "handle", ...attributes },
    svg("circle", { cx, cy, r: REACH }),
    svg("circle", { cx, cy, r }),
  );
}
