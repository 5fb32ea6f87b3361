// One zone or line over a range of days, and its usual week.

import { Chart } from "../parts/chart.js";
import { clock, coverage, dateOf, day, moment, whole } from "../parts/words.js";
import { request } from "../shared/api.js";
import { html, setChildren } from "../shared/dom.js";
import { dayCount, daysLater } from "./range.js";
import { weekGrid } from "./week.js";

const WEEK_DAYS = 28;

export class Detail {
  #kind;
  #chart = new Chart(250);

  element = html("div", { class: "pair", hidden: true });

  constructor(kind) {
    this.#kind = kind;
  }

  /** Fetch what it shows of a row of totals, if there is one. Gives the function that shows it. */
  async load(total, range) {
    if (!total) return () => (this.element.hidden = true);
    const { camera, kind, name } = total;
    const days = dayCount(range);
    const every = days > (kind === "zone" ? 45 : 2) ? "1d" : days === 1 && kind === "zone" ? "5m" : "1h";
    const weeks = { from: daysLater(range.to, 1 - Math.max(days, WEEK_DAYS)), to: range.to };
    const ask = (path, query) => request(path, { query: { camera, kind, name, ...query }, seconds: 60 });
    const [rows, [week]] = await Promise.all([
      ask("history.json", { ...range, every }),
      ask("week.json", weeks),
    ]);
    return () => this.#show(total, rows, every, week, weeks);
  }

  #show(total, rows, every, week, weeks) {
    const isZone = this.#kind === "zone";
    const period = { "5m": "5 minutes", "1h": "hour", "1d": "day" }[every];
    const names = isZone ? ["peak", "mean"] : ["in", "out"];
    const words = { peak: "peak", mean: "average", in: "in", out: "out", gap: "not counted" };
    const value = (row, name) => `${words[name]} ${name === "mean" ? row.mean.toFixed(1) : whole(row[name])}`;
    const peakAt = rows.findLastIndex((row) => Date.parse(row.start) <= Date.parse(total.peak_time));
    this.element.hidden = false;
    setChildren(
      this.element,
      html(
        "section",
        { class: `card ${this.#kind}` },
        html(
          "header",
          { class: "row" },
          html("h2", {}, `${total.name}: ${isZone ? "people" : "in and out"}, each ${period}`),
          html(
            "span",
            { class: "row end muted" },
            [...names, "gap"].map((name) => html("span", { class: `key ${name}` }, words[name])),
          ),
        ),
        this.#chart.element,
      ),
      html(
        "section",
        { class: "card" },
        html("h2", {}, `${total.name}: a usual week`),
        weekGrid(isZone ? week.mean : week.in, isZone ? "people on average" : "in per hour"),
        html("p", { class: "muted" }, `From ${day(weeks.from)} to ${day(weeks.to)}.`),
      ),
    );
    this.#chart.show({
      layers: names.map((name) => ({ name, values: rows.map((row) => row[name]) })),
      bars: !isZone,
      unit: "people",
      ticks: timeTicks(rows.map((row) => row.start)),
      mark: peakAt >= 0 && [peakAt, total.peak, `${whole(total.peak)} at ${clock(total.peak_time)}`],
      describe(slot) {
        const row = rows[slot];
        const values =
          row[names[0]] === null
            ? words.gap
            : [...names.map((name) => value(row, name)), coverage(row)].filter(Boolean).join(", ");
        return `${every === "1d" ? day(row.start) : moment(row.start)}: ${values}`;
      },
    });
  }
}

/** Ticks at ever longer round intervals, of hours, days and months. */
function timeTicks(starts) {
  const slots = starts.map((start, slot) => [slot, start]);
  const firstOfEach = (length) =>
    slots.filter(([slot, start]) => start.slice(0, length) !== starts[slot - 1]?.slice(0, length));
  const [hours, days, months] = [13, 10, 7].map(firstOfEach);
  const named = (some, name) => some.map(([slot, start]) => [slot, name(start)]);
  const everyNth = (some, n) => some.filter((_, at) => at % n === 0);
  const dayName = (start) =>
    day(start, days.length > 8 ? { day: "numeric", month: "short" } : { weekday: "short", day: "numeric" });
  const hourName = (start) =>
    clock(start) === "00:00" && dateOf(starts[0]) !== dateOf(starts.at(-1)) ? dayName(start) : clock(start);
  const wholeMonths = months.filter(([, start]) => start.slice(8, 10) === "01");
  return [
    ...[1, 2, 3, 6, 12].map((n) =>
      named(
        hours.filter(([, start]) => start.slice(11, 13) % n === 0),
        hourName,
      ),
    ),
    ...[1, 2, 7, 14, 28].map((n) => named(everyNth(days, n), dayName)),
    ...[1, 2, 3, 6, 12, 60].map((n) =>
      named(everyNth(wholeMonths, n), (start) => day(start, { month: "short", year: "2-digit" })),
    ),
  ];
}
