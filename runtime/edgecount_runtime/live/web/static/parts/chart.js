// A chart of values in equal slots of time, with axes. Pointing at a slot tells its values.

import { html, setChildren, setText, svg } from "../shared/dom.js";
import { clamp } from "./geometry.js";

const TOP = 22;
const BOTTOM = 22;
const RIGHT = 8;
const TICK_ROOM = 58;

export class Chart {
  #height;
  #content;
  #plot = svg("svg", { role: "img" });
  #cursor = svg("rect", { class: "cursor" });
  #readout = html("output", { class: "muted" });
  #slotAt = () => 0;
  #xOf = () => 0;

  element = html("div", { class: "chart" }, this.#plot, this.#readout);

  constructor(height) {
    this.#height = height;
    this.#plot.setAttribute("height", height);
    new ResizeObserver(() => this.#draw()).observe(this.element);
    for (const type of ["pointerdown", "pointermove"])
      this.#plot.addEventListener(type, (event) => this.#point(event));
    this.#plot.addEventListener(
      "pointerleave",
      ({ pointerType }) => pointerType === "mouse" && this.#point(),
    );
  }

  /**
   * - `layers`: each has a `name` for its style, and `values`, in which null is a gap. `bars` stand side by side.
   * - `unit`, or `steps`: names for the values 1, 2 and so on.
   * - `ticks`: lists of [slot, text], finest first. The first that fits is used.
   * - `describe(slot)` gives the text for a slot; `mark` is a [slot, value, text] to point out.
   */
  show(content) {
    this.#content = content;
    this.#draw();
  }

  #draw() {
    const width = this.element.clientWidth;
    if (!this.#content || !width) return;
    const { layers, unit, steps, ticks, mark, bars } = this.#content;
    const count = layers[0].values.length;
    const rows = steps?.map((name, at) => [at + 1, name]) ?? roundRows(layers, this.#height > 150 ? 4 : 2);
    const left = 12 + 7 * Math.max(...rows.map(([, text]) => text.length));
    const [right, bottom] = [width - RIGHT, this.#height - BOTTOM];
    const x = (slot) => left + (slot * (right - left)) / count;
    const y = (value) => bottom - (value * (bottom - TOP)) / rows.at(-1)[0];
    this.#xOf = x;
    this.#slotAt = (offset) => clamp(Math.floor(((offset - left) * count) / (right - left)), 0, count - 1);

    const text = (content, x, y, anchor) => svg("text", { x, y, "text-anchor": anchor }, content);
    const centred = (content, at, y) =>
      text(content, clamp(at, left + 3 * content.length - 12, width - 4.2 * content.length), y, "middle");
    const fits = (some) => some.every(([slot], at) => !at || x(slot) - x(some[at - 1][0]) >= TICK_ROOM);
    const gaps = layers[0].values.map((_, slot) =>
      layers.every(({ values }) => values[slot] === null) ? rows.at(-1)[0] : null,
    );
    const path = (values, at) => (bars ? barPath(values, x, y, at, layers.length) : areaPath(values, x, y));
    this.#plot.ariaLabel = `A chart of ${unit} over time`;
    setChildren(
      this.#plot,
      svg("path", { class: "gap", d: areaPath(gaps, x, y) }),
      rows.map(([value, name]) => [
        svg("path", { class: "rule", d: `M${left},${y(value)} H${right}` }),
        text(name, left - 6, y(value) + 4, "end"),
      ]),
      text(unit, 0, 10, "start"),
      layers.map(({ name, values }, at) => svg("path", { class: `layer ${name}`, d: path(values, at) })),
      (ticks.find(fits) ?? []).map(([slot, name]) => [
        svg("path", { class: "axis", d: `M${x(slot)},${bottom} v4` }),
        centred(name, x(slot), this.#height - 4),
      ]),
      svg("path", { class: "axis", d: `M${left},${bottom} H${right}` }),
      mark &&
        svg(
          "g",
          { class: "mark" },
          svg("circle", { cx: x(mark[0] + 0.5), cy: y(mark[1]), r: 4 }),
          centred(mark[2], x(mark[0] + 0.5), y(mark[1]) - 9),
        ),
      this.#cursor,
    );
  }

  #point(event) {
    if (!this.#content) return;
    const slot = event ? this.#slotAt(event.clientX - this.#plot.getBoundingClientRect().left) : 0;
    const [from, to] = [slot, slot + 1].map(this.#xOf);
    const box = {
      x: from,
      y: TOP,
      width: event ? Math.max(2, to - from) : 0,
      height: this.#height - TOP - BOTTOM,
    };
    for (const [name, value] of Object.entries(box)) this.#cursor.setAttribute(name, value);
    setText(this.#readout, event ? this.#content.describe(slot) : "");
  }
}

/** About so many round values from 0, the last of which is above all the layers. */
function roundRows(layers, wanted) {
  const most = layers.flatMap(({ values }) => values).reduce((a, b) => Math.max(a, b), wanted);
  const power = 10 ** Math.floor(Math.log10(most / wanted));
  const step = power * [1, 2, 5, 10].find((factor) => factor * power * (wanted + 1) >= most);
  return Array.from({ length: Math.ceil(most / step) + 1 }, (_, at) => [
    at * step,
    (at * step).toLocaleString("en-GB"),
  ]);
}

/** One outline for each run of values. A zero shows as a sliver, so that it differs from a gap. */
function areaPath(values, x, y) {
  const piece = (value, slot) => {
    const start = (values[slot - 1] ?? null) === null ? `M${x(slot)},${y(0)}` : "";
    const end = (values[slot + 1] ?? null) === null ? `V${y(0)}Z` : "";
    return `${start}V${Math.min(y(value), y(0) - 1.5)}H${x(slot + 1)}${end}`;
  };
  return values.map((value, slot) => (value === null ? "" : piece(value, slot))).join("");
}

function barPath(values, x, y, place, places) {
  const side = (slot, edge) => x(slot + 0.12 + (0.76 * (place + edge)) / places);
  return values
    .map((value, slot) => (value ? `M${side(slot, 0)},${y(0)}V${y(value)}H${side(slot, 1)}V${y(0)}Z` : ""))
    .join("");
}
