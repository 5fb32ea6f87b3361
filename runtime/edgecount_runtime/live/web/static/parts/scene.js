// A camera's picture, kept fresh while it is in view, with its zones, lines and ignored areas.

import { html, setChildren, svg } from "../shared/dom.js";
import { Picture } from "../shared/picture.js";
import { area, bounds, gateOf } from "./geometry.js";
import { placeLabels } from "./labels.js";

const LATE_MS = 2000;

/** The width to ask for. On a dense screen, a picture half as fine is good enough, and costs the board less. */
export const pictureWidth = (picture) => Math.ceil(picture.size[0] * Math.min(devicePixelRatio, 1.5)) || 640;

export class Scene {
  #number;
  #camera;
  #shapes = [];
  #drawn;
  #shownFrame;
  #isInView = false;
  #isLoading = false;
  #outlines = svg("g");
  #labels = html("div", { class: "labels" });

  constructor(number, onResize = () => {}) {
    this.#number = number;
    this.picture = new Picture("The camera's picture, coloured where people are", () => {
      this.draw(this.#shapes);
      onResize();
    });
    this.picture.layer.append(this.#outlines);
    this.picture.layer.after(this.#labels);
    new IntersectionObserver((changes) => {
      this.#isInView = changes.at(-1).isIntersecting;
      this.#load();
    }).observe(this.picture.element);
  }

  /** Follow the camera's newest state. `absence` is shown if it has no picture. */
  show(camera, absence) {
    this.#camera = camera;
    if (camera.picture) return this.#load();
    this.#shownFrame = null;
    this.picture.cover(absence);
  }

  /** Each shape has `kind` and `points`, and may have `name`, `level` and `isSelected`. */
  draw(shapes) {
    this.#shapes = shapes;
    const key = JSON.stringify([shapes, this.picture.size]);
    if (key === this.#drawn || !this.picture.size[0]) return;
    this.#drawn = key;
    const placed = shapes.map((shape, index) => ({
      ...shape,
      index,
      points: shape.points.map(this.picture.toPixels),
    }));
    // The smallest lie on top, so that each can be picked.
    const size = ({ kind, points }) => (kind === "line" ? 0 : area(points));
    setChildren(this.#outlines, [...placed].sort((a, b) => size(b) - size(a)).map(outline));

    const labels = placed.map((shape) => html("span", looks(shape), shape.name ?? "ignored"));
    placed.forEach(({ kind, points }, at) => {
      const [[left], [right]] = bounds(points);
      if (kind !== "line") labels[at].style.setProperty("--room", `${right - left}px`);
    });
    setChildren(this.#labels, labels);
    const sized = placed.map((shape, at) => ({
      ...shape,
      size: [labels[at].offsetWidth, labels[at].offsetHeight],
    }));
    placeLabels(sized, this.picture.size).forEach(([x, y], at) => {
      labels[at].style.translate = `${x}px ${y}px`;
    });
  }

  async #load() {
    const camera = this.#camera;
    if (!camera?.picture || camera.frame === this.#shownFrame || !this.#isInView || this.#isLoading) return;
    this.#isLoading = true;
    const cover = (message) => this.#camera.picture && this.picture.cover(message);
    const markLate = () => cover("The picture is late. Trying again…");
    const timer = setTimeout(markLate, LATE_MS);
    try {
      await this.picture.load(`pictures/${this.#number}.jpg`, {
        query: { width: pictureWidth(this.picture) },
        seconds: 6,
      });
      this.#shownFrame = camera.frame;
      cover("");
    } catch {
      markLate();
    }
    clearTimeout(timer);
    this.#isLoading = false;
  }
}

function looks({ kind, level, index, isSelected }) {
  return { class: `shape ${kind}`, "data-level": level, "data-shape": index, "data-selected": isSelected };
}

function outline(shape) {
  const points = shape.points.join(" ");
  const tag = shape.kind === "line" ? "polyline" : "polygon";
  const layers = ["reach", "shadow", "edge"].map((part) => svg(tag, { class: part, points }));
  return svg("g", looks(shape), layers, shape.kind === "line" && arrow(shape.points));
}

function arrow(points) {
  const { middle, inwards } = gateOf(points);
  const at = (along, aside = 0) => [
    middle[0] + along * inwards[0] - aside * inwards[1],
    middle[1] + along * inwards[1] + aside * inwards[0],
  ];
  const word = (text, [x, y]) => svg("text", { x, y }, text);
  const d = `M${at(0)} L${at(26)} M${at(17, 7)} L${at(26)} L${at(17, -7)}`;
  return [
    svg("path", { class: "shadow", d }),
    svg("path", { class: "edge", d }),
    word("in", at(40)),
    word("out", at(-26)),
  ];
}
