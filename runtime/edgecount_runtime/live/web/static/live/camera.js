// One camera: its picture, each line's totals, and each zone's numbers and last minutes.

import { Chart } from "../parts/chart.js";
import { Scene } from "../parts/scene.js";
import { duration, people, trouble, whole } from "../parts/words.js";
import { html, setText } from "../shared/dom.js";

const LEVELS = ["low", "medium", "high"];

export class CameraCard {
  #scene;
  #trouble = html("p", { class: "trouble" });
  #zones;
  #lines;

  constructor({ name, zones, lines }, number) {
    const row = (shape) =>
      html("p", { class: "row" }, html("b", {}, shape.name), html("span", { class: "end" }));
    this.#scene = new Scene(number);
    this.#lines = lines.map(row);
    this.#zones = zones.map((zone) => ({ row: row(zone), chart: new Chart(92) }));
    this.element = html(
      "section",
      { class: "card camera" },
      html(
        "header",
        { class: "row" },
        html("h2", {}, name),
        html("a", { class: "end", href: `#setup/${number}` }, "Draw zones and lines"),
      ),
      this.#trouble,
      html(
        "div",
        { class: "beside" },
        this.#scene.picture.element,
        html(
          "div",
          { class: "numbers" },
          this.#lines.map((line) => html("div", { class: "line" }, line)),
          this.#zones.map(({ row, chart }) => html("div", { class: "zone" }, row, chart.element)),
        ),
      ),
    );
  }

  show(camera, state) {
    const unsaved = camera.unsaved ? `Its zones and lines are not saved: ${camera.unsaved}` : "";
    setText(this.#trouble, trouble(camera, state.time) || unsaved);
    this.#scene.show(camera, "No picture");
    this.#scene.draw([
      ...camera.zones.map(({ name, level, polygon }) => ({ kind: "zone", name, level, points: polygon })),
      ...camera.lines.map(({ name, points }) => ({ kind: "line", name, points })),
      ...camera.ignore.map((points) => ({ kind: "ignore", points })),
    ]);
    camera.lines.forEach((line, at) => {
      const span = camera.live ? "today" : "so far";
      setText(this.#lines[at].lastChild, `${whole(line.in)} in, ${whole(line.out)} out ${span}`);
    });
    camera.zones.forEach((zone, at) => {
      const { row, chart } = this.#zones[at];
      setText(row.lastChild, zoneText(zone));
      if (state.hasTrend) chart.show(trendChart(zone.trend, camera, state));
      chart.element.toggleAttribute("data-late", camera.status === "unknown");
    });
  }
}

function zoneText({ level, count, people_per_m2, median_wait, longest_wait, alert }) {
  const parts = [
    count !== null && people(count),
    level,
    Number.isFinite(people_per_m2) && `${people_per_m2.toFixed(2)} per m²`,
    longest_wait && `wait ${duration(median_wait)}, longest ${duration(longest_wait)}`,
    alert && "alert",
  ];
  return parts.filter(Boolean).join(" · ");
}

function trendChart(trend, { rate, wanted_rate }, { trend_seconds: seconds, model }) {
  // A reading stands until the next is due, and no longer: an outage is a gap.
  const held = Math.ceil(1 / (rate || wanted_rate || 1)) + 1;
  const slots = Array(seconds).fill(null);
  for (const [age, level, count] of trend)
    slots.fill({ level, count }, seconds - 1 - age, seconds - 1 - age + held);
  const height = ({ level, count }) => count ?? LEVELS.indexOf(level) + 1;
  const minutes = Array.from({ length: seconds / 60 + 1 }, (_, ago) => [
    seconds - 60 * ago,
    ago ? `−${ago} min` : "now",
  ]).reverse();
  return {
    layers: LEVELS.map((name) => ({
      name,
      values: slots.map((slot) => (slot?.level === name ? height(slot) : null)),
    })),
    unit: model.counts ? "people" : "level",
    steps: model.counts ? null : LEVELS,
    ticks: [minutes, minutes.filter((_, at) => at % 2)],
    describe: (at) => `${duration(seconds - 1 - at)} ago: ${slots[at] ? zoneText(slots[at]) : "not counted"}`,
  };
}
