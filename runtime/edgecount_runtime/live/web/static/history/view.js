// What was counted over a range of days: peaks and totals, one zone and one line in detail, alerts and heat.

import { clock, coverage, dateOf, day, duration, moment, people, whole } from "../parts/words.js";
import { address, request } from "../shared/api.js";
import { html, setChildren, setText } from "../shared/dom.js";
import { Detail } from "./detail.js";
import { HeatCard } from "./heat.js";
import { dayCount, daysLater } from "./range.js";

// Each range's first and last day, in days from today.
const RANGES = { Today: [0, 0], Yesterday: [-1, -1], "7 days": [-6, 0], "30 days": [-29, 0] };
const RELOAD_MS = 60_000;
const MOST_EVENTS = 100;
const MOST_ROWS = 190_000; // within what the server gives at once

export class HistoryView {
  #today;
  #preset = "Today";
  #loadedAt = null;
  #latestLoad = 0;
  #presets = Object.keys(RANGES).map((name) => html("button", { onclick: () => this.#choose(name) }, name));
  #from = html("input", { type: "date", "aria-label": "First day", onchange: () => this.#choose(null) });
  #to = html("input", { type: "date", "aria-label": "Last day", onchange: () => this.#choose(null) });
  #download = html("a", { class: "button end" }, "Download CSV");
  #message = html("p", { class: "card", role: "status", hidden: true });
  #tiles = html("section", { class: "tiles", "aria-label": "Peaks and totals" });
  #details = { zone: new Detail("zone"), line: new Detail("line") };
  #chosen = {};
  #events = html("section", { class: "card events" });
  #heat = new HeatCard();
  #controls = html(
    "div",
    { class: "row" },
    this.#presets,
    html("span", { class: "row dates" }, this.#from, "to", this.#to),
    this.#download,
  );
  #results = html(
    "div",
    { class: "view" },
    this.#tiles,
    this.#details.zone.element,
    this.#details.line.element,
  );

  element = html(
    "div",
    { class: "view history" },
    this.#controls,
    this.#message,
    this.#results,
    html("div", { class: "pair" }, this.#heat.element, this.#events),
  );
  pause = 5000;

  open() {
    this.#loadedAt = null;
  }

  show(state) {
    this.#today = dateOf(state.time);
    this.#controls.hidden = !state.history;
    const isIdle = this.#preset && getSelection().isCollapsed;
    const isDue = !this.#loadedAt || (isIdle && performance.now() - this.#loadedAt >= RELOAD_MS);
    this.#heat.show(state, isDue);
    if (!isDue) return;
    this.#loadedAt = performance.now();
    if (state.history) this.#choose(this.#preset);
    else
      this.#tell("No history is kept here: it is for live cameras, and can be turned off in the site file.");
  }

  /** `preset` is null for the days in the two fields. */
  #choose(preset) {
    this.#preset = preset;
    for (const button of this.#presets) button.ariaPressed = button.textContent === preset;
    if (preset)
      [this.#from.value, this.#to.value] = RANGES[preset].map((days) => daysLater(this.#today, days));
    this.#from.max = this.#to.max = this.#today;
    if (!this.#from.value || !this.#to.value) return;
    const [from, to] = [this.#from.value, this.#to.value].sort();
    this.#load({ from, to });
  }

  async #load(range) {
    const load = ++this.#latestLoad;
    const ask = (path, query) => request(path, { query: { ...range, ...query }, seconds: 60 });
    try {
      const [totals, events] = await Promise.all([ask("history.json", { every: "all" }), ask("events.json")]);
      const counted = totals.filter((row) => row.peak !== null || row.in !== null);
      const chosen = Object.keys(this.#details).map((kind) => this.#chosenOf(counted, kind));
      const details = await Promise.all(
        Object.values(this.#details).map((detail, at) => detail.load(chosen[at], range)),
      );
      if (load !== this.#latestLoad) return;
      const every = 24 * dayCount(range) * totals.length < MOST_ROWS ? "1h" : "1d";
      this.#download.href = address("history.csv", { ...range, every });
      this.#tell(
        counted.length ? "" : "Nothing was counted in this time. The history is written once a minute.",
      );
      setChildren(
        this.#tiles,
        counted.map((row) => this.#tile(row, range, chosen.includes(row))),
      );
      for (const show of details) show();
      this.#showEvents(events, range);
    } catch (error) {
      if (load === this.#latestLoad) this.#tell(`The history cannot be shown: ${error.message}`);
    }
  }

  #tell(message) {
    setText(this.#message, message);
    this.#message.hidden = !message;
    this.#results.hidden = this.#events.hidden = Boolean(message);
  }

  #chosenOf(rows, kind) {
    const own = rows.filter((row) => row.kind === kind);
    const { camera, name } = this.#chosen[kind] ?? {};
    return own.find((row) => row.camera === camera && row.name === name) ?? own[0];
  }

  #tile(row, range, isChosen) {
    const onclick = async () => {
      this.#chosen[row.kind] = row;
      await this.#load(range);
      this.#details[row.kind].element.scrollIntoView({ block: "nearest" });
    };
    const isZone = row.kind === "zone";
    const when = () => (dayCount(range) === 1 ? `at ${clock(row.peak_time)}` : `on ${moment(row.peak_time)}`);
    const [lead, rest] = isZone
      ? [`Peak ${whole(row.peak)}`, when()]
      : [`${whole(row.in)} in`, `${whole(row.out)} out`];
    const notes = [
      isZone && `average ${row.mean.toFixed(1)}`,
      row.median_wait && `wait ${duration(row.median_wait)}, longest ${duration(row.longest_wait)}`,
      coverage(row),
    ];
    return html(
      "button",
      { class: "tile", "aria-current": isChosen && "true", onclick },
      html("span", {}, html("b", {}, row.name), " ", html("span", { class: "muted" }, row.camera)),
      html("span", { class: "figures" }, html("strong", {}, lead), " ", html("span", {}, rest)),
      html("span", { class: "muted" }, notes.filter(Boolean).join(" · ")),
    );
  }

  #showEvents(events, range) {
    const item = ({ time, event, camera, zone, status, people: count }) =>
      html(
        "li",
        { "data-event": event },
        html("time", {}, dayCount(range) === 1 ? time.slice(11, 19) : `${day(time)}, ${clock(time)}`),
        html("b", {}, event === "alert" ? "Alert" : "All clear"),
        html("span", {}, zone === null ? `${camera} is ${status}` : `${camera}: ${people(count)} in ${zone}`),
      );
    this.#events.hidden = false; // a camera that never gave a picture has alerts and no counts
    setChildren(
      this.#events,
      html(
        "header",
        { class: "row" },
        html("h2", {}, "Alerts"),
        events.length > 0 &&
          html(
            "a",
            { class: "end", href: address("events.csv", range) },
            `All ${whole(events.length)} as CSV`,
          ),
      ),
      events.length
        ? html("ul", {}, events.slice(-MOST_EVENTS).reverse().map(item))
        : html("p", { class: "muted" }, "None in this time."),
    );
  }
}
