// The whole site at a glance, and then each camera.

import { html, setChildren } from "../shared/dom.js";
import { CameraCard } from "./camera.js";
import { Lights } from "./lights.js";

export class LiveView {
  #names;
  #lights;
  #cards = [];

  element = html("div", { class: "view" });
  pause = 1000;

  open() {}

  show(state) {
    // The elements stay while the names do, and so does whatever the user has selected.
    const names = JSON.stringify(
      state.cameras.map(({ name, zones, lines }) => [name, namesOf(zones), namesOf(lines)]),
    );
    if (names !== this.#names) {
      this.#names = names;
      this.#cards = state.cameras.map((camera, number) => new CameraCard(camera, number));
      this.#lights = new Lights(state.cameras, (number) => this.#cards[number].element.scrollIntoView());
      const cards = html(
        "div",
        { class: "cameras" },
        this.#cards.map((card) => card.element),
      );
      setChildren(this.element, this.#lights.element, cards);
    }
    this.#lights.show(state);
    for (const [number, card] of this.#cards.entries()) card.show(state.cameras[number], state);
  }
}

const namesOf = (shapes) => shapes.map(({ name }) => name);
