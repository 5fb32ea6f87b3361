// Choosing a camera to draw on. Each keeps its editor, and so its unsaved work, while the page is open.

import { html, setChildren } from "../shared/dom.js";
import { Editor } from "./editor.js";

export class SetupView {
  #editors = new Map();
  #wanted = 0;
  #editor;

  element = html("div", { class: "view" });
  pause = 500;

  constructor() {
    addEventListener("keydown", (event) => this.element.isConnected && this.#editor?.press(event));
    addEventListener("beforeunload", (event) => {
      if ([...this.#editors.values()].some((editor) => editor.isChanged)) event.preventDefault();
    });
  }

  open(number = this.#wanted) {
    this.#wanted = Number(number);
    this.#editor = null;
  }

  show(state) {
    const number = state.cameras[this.#wanted] ? this.#wanted : 0;
    const { name } = state.cameras[number];
    const key = `${number} ${name}`; // after a restart, a number may be another camera's
    if (!this.#editors.has(key)) this.#editors.set(key, new Editor(number, state.model));
    if (this.#editor !== this.#editors.get(key)) {
      this.#editor = this.#editors.get(key);
      const onchange = ({ target }) => (location.hash = `setup/${target.selectedIndex}`);
      const options = state.cameras.map((camera, at) =>
        html("option", { selected: at === number }, camera.name),
      );
      this.#editor.open(
        options.length > 1
          ? html("select", { "aria-label": "Camera", onchange }, options)
          : html("h2", {}, name),
      );
      setChildren(this.element, this.#editor.element);
    }
    this.#editor.show(state.cameras[number], state.time);
  }
}
