// A grid of the weekdays by their hours, the busier the stronger.

import { html, setText } from "../shared/dom.js";

const WEEKDAYS = ["Mon", "Tue", "Wed", "Thu", "Fri", "Sat", "Sun"];
const HOURS = Array.from({ length: 24 }, (_, hour) => String(hour).padStart(2, "0"));

/** `values` has 7 lists of 24, from Monday on, with null where nothing was counted. */
export function weekGrid(values, unit) {
  const most = Math.max(...values.flat());
  const describe = (weekday, hour) => {
    const value = values[weekday][hour];
    return `${WEEKDAYS[weekday]} ${HOURS[hour]}:00: ${value === null ? "not counted" : `${value.toFixed(1)} ${unit}`}`;
  };
  const busiest = values.flat().indexOf(most);
  const summary = most ? `Busiest is ${describe(Math.floor(busiest / 24), busiest % 24)}` : "";
  const readout = html("output", {}, summary);
  const cell = (weekday, hour, value) => {
    const text = describe(weekday, hour);
    const element = html("td", {
      class: value === null && "gap",
      "aria-label": text,
      onpointerenter: () => setText(readout, text),
    });
    element.style.setProperty("--share", `${(100 * value) / (most || 1)}%`);
    return element;
  };
  return [
    html(
      "table",
      { class: "week", onmouseleave: () => setText(readout, summary) },
      html(
        "tr",
        {},
        html("th"),
        HOURS.filter((hour) => hour % 3 === 0).map((hour) => html("th", { colspan: 3 }, hour)),
      ),
      values.map((hours, weekday) =>
        html(
          "tr",
          {},
          html("th", {}, WEEKDAYS[weekday]),
          hours.map((value, hour) => cell(weekday, hour, value)),
        ),
      ),
    ),
    html("p", { class: "row muted" }, "0", html("span", { class: "ramp" }), `${most.toFixed(1)} ${unit}`),
    readout,
  ];
}
