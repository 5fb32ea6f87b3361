// A picture with an SVG layer over it. Places are [x, y], as fractions of its width and height.

import { request } from "./api.js";
import { html, setText, svg } from "./dom.js";

export class Picture {
  #canvas = html("canvas", { role: "img" });
  #caption = html("figcaption");
  #latestLoad = 0;

  /** Its units are the screen's pixels, so marks and text have one size on any screen. */
  layer = svg("svg");
  element = html("figure", { class: "picture" }, this.#canvas, this.layer, this.#caption);
  size = [0, 0];

  /** `draw` fills the layer, and is called whenever the size changes. */
  constructor(description, draw = () => {}) {
    this.#canvas.ariaLabel = description;
    new ResizeObserver(([{ contentRect }]) => {
      this.size = [contentRect.width, contentRect.height];
      if (contentRect.width) draw();
    }).observe(this.element);
  }

  /** Fetch and show a picture, with `request`'s options. One that a later call overtakes is not shown. */
  async load(path, options) {
    const load = ++this.#latestLoad;
    const bitmap = await createImageBitmap(await request(path, options));
    if (load === this.#latestLoad) {
      Object.assign(this.#canvas, { width: bitmap.width, height: bitmap.height });
      this.#canvas.getContext("2d").drawImage(bitmap, 0, 0);
      this.element.style.setProperty("--ratio", bitmap.width / bitmap.height);
    }
    bitmap.close();
  }

  /** Dim the picture under a message, or clear that with "". */
  cover(message) {
    setText(this.#caption, message);
  }

  /** A place in the layer's units. */
  toPixels = ([x, y]) => [x * this.size[0], y * this.size[1]];

  /** The place of a pointer event, moved into the picture if it is outside. */
  placeOf({ clientX, clientY }) {
    const { left, top, width, height } = this.element.getBoundingClientRect();
    return [(clientX - left) / width, (clientY - top) / height].map((part) => Math.min(1, Math.max(0, part)));
  }
}
