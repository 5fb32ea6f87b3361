// A light for each zone of the site. They shrink until all of them fit the first screen.

import { duration, isLate, whole } from "../parts/words.js";
import { html, setText } from "../shared/dom.js";

const SIZES = ["large", "medium", "small", "tiny", "dot"];

export class Lights {
  #lights;
  #fitted;

  constructor(cameras, onPick) {
    const light = (camera, number, zone) =>
      html(
        "button",
        { class: "light", onclick: () => onPick(number) },
        html("b", { class: "count" }),
        html("span", { class: "name" }, zone.name),
        html("span", { class: "level" }),
        html("span", { class: "camera" }, camera.name),
      );
    this.#lights = cameras.map((camera, number) => camera.zones.map((zone) => light(camera, number, zone)));
    this.element = html("section", { class: "lights", "aria-label": "All zones" }, this.#lights);
  }

  show({ cameras }) {
    cameras.forEach((camera, number) => {
      camera.zones.forEach((zone, at) => {
        const light = this.#lights[number][at];
        const age = isLate(camera) ? `, ${duration(camera.age)} ago` : "";
        light.title = `${camera.name}: ${zone.name} is ${zone.level}`;
        light.dataset.level = zone.level;
        light.toggleAttribute("data-alert", Boolean(zone.alert));
        light.toggleAttribute("data-late", isLate(camera));
        setText(
          light.querySelector(".count"),
          zone.level === "unknown" ? "?" : zone.count === null ? "" : whole(zone.count),
        );
        setText(light.querySelector(".level"), zone.level + (zone.alert ? ", alert" : "") + age);
      });
    });
    this.#fit();
  }

  #fit() {
    const room = document.documentElement.clientHeight - document.querySelector(".top").offsetHeight - 20;
    const screen = `${innerWidth} ${room}`;
    if (screen === this.#fitted) return;
    this.#fitted = screen;
    for (const size of SIZES) {
      this.element.dataset.size = size;
      if (this.element.offsetHeight <= room) break;
    }
  }
}
