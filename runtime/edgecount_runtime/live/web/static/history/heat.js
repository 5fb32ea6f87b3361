// Where people have been in a camera's picture over the last hours.

import { pictureWidth } from "../parts/scene.js";
import { duration } from "../parts/words.js";
import { html, setChildren, setText } from "../shared/dom.js";
import { Picture } from "../shared/picture.js";

const HOURS = [1, 6, 24];

export class HeatCard {
  #cameras = [];
  #picture = new Picture("A heat map of where people have been");
  #camera = html("select", { "aria-label": "Camera", onchange: () => this.#load() });
  #hours = html(
    "select",
    { "aria-label": "Hours", onchange: () => this.#load() },
    HOURS.map((hours) => html("option", { value: hours, selected: hours === 6 }, `Last ${hours} h`)),
  );
  #span = html("span", { class: "end" });

  element = html(
    "section",
    { class: "card heat" },
    html(
      "header",
      { class: "row" },
      html("h2", {}, "Where people have been"),
      html("span", { class: "row end" }, this.#camera, this.#hours),
    ),
    this.#picture.element,
    html("p", { class: "row muted" }, "seldom", html("span", { class: "ramp" }), "most often", this.#span),
  );

  show({ cameras, model }, isDue) {
    this.#cameras = cameras;
    this.element.hidden = !(model.counts && model.has_map);
    this.#camera.hidden = cameras.length === 1;
    if (this.#camera.length !== cameras.length)
      setChildren(
        this.#camera,
        cameras.map(({ name }) => html("option", {}, name)),
      );
    if (isDue && !this.element.hidden) this.#load();
  }

  async #load() {
    const [number, hours] = [this.#camera.selectedIndex, Number(this.#hours.value)];
    const seconds = this.#cameras[number].heat_seconds ?? 0;
    setText(this.#span, seconds < 3600 * hours ? `Over the ${duration(seconds)} since counting started` : "");
    try {
      await this.#picture.load(`heat/${number}.jpg`, {
        query: { hours, width: pictureWidth(this.#picture) },
      });
      this.#picture.cover("");
    } catch (error) {
      this.#picture.cover(`No heat map: ${error.message}`);
    }
  }
}
