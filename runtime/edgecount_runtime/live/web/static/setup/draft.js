// A camera's layout while it is edited: a list of shapes, the chosen one, and the steps to undo.
// A shape has `kind` (zone, line or ignore) and `points`; most have a `name`, and zones their settings.

export const DEFAULT_ALERT_SECONDS = 10;

export const leastPoints = (kind) => (kind === "line" ? 2 : 3);

export class Draft {
  #done = [];
  #undone = [];
  #saved = "[]";
  #lastStep;
  #onChange;

  shapes = [];
  /** The chosen shape's index, and that of its chosen corner; or null. */
  index = null;
  corner = null;

  /** `onChange(step)` follows each change and each new choice. */
  constructor(onChange) {
    this.#onChange = onChange;
  }

  get chosen() {
    return this.shapes[this.index];
  }

  get isChanged() {
    return JSON.stringify(this.shapes) !== this.#saved;
  }

  get canUndo() {
    return this.#done.length > 0;
  }

  get canRedo() {
    return this.#undone.length > 0;
  }

  choose(index, corner = null) {
    Object.assign(this, { index, corner });
    this.#lastStep = null;
    this.#onChange();
  }

  /** Let `edit` change the shapes. Changes in a row with the same `step` are undone as one. */
  change(edit, step = null) {
    const before = JSON.stringify(this.shapes);
    edit();
    if (JSON.stringify(this.shapes) !== before && (!step || step !== this.#lastStep)) {
      this.#done.push(before);
      this.#undone = [];
      this.#lastStep = step;
    }
    this.#onChange(step);
  }

  undo = () => this.#travel(this.#done, this.#undone);
  redo = () => this.#travel(this.#undone, this.#done);

  add(kind, points) {
    const word = kind === "zone" ? "Zone" : "Line";
    let number = 1;
    while (this.shapes.some(({ name }) => name === `${word} ${number}`)) number++;
    this.change(() =>
      this.shapes.push(kind === "ignore" ? { kind, points } : { kind, name: `${word} ${number}`, points }),
    );
    this.choose(this.shapes.length - 1);
  }

  remove() {
    this.change(() => this.shapes.splice(this.index, 1));
    this.choose(null);
  }

  get canRemoveCorner() {
    return this.corner !== null && this.chosen?.points.length > leastPoints(this.chosen?.kind);
  }

  removeCorner() {
    this.change(() => this.chosen.points.splice(this.corner, 1));
    this.choose(this.index);
  }

  /** Take what the server has. Unsaved work that this replaces can be had back by undoing. */
  take({ zone, line, ignore }) {
    const shapes = [
      ...zone.map(zoneShape),
      ...line.map(({ name, points }) => ({ kind: "line", name, points })),
      ...ignore.map((points) => ({ kind: "ignore", points })),
    ];
    if (this.isChanged) this.#done.push(JSON.stringify(this.shapes));
    this.shapes = shapes;
    this.markSaved(JSON.stringify(shapes));
    this.choose(null);
  }

  /** `shapes` is the JSON of those that were sent, since the user may have gone on meanwhile. */
  markSaved(shapes) {
    this.#saved = shapes;
  }

  /** As the API takes it. With no zone, the server makes one of the whole picture. */
  get layout() {
    const zones = this.ofKind("zone").map(zoneTable);
    return {
      zone: zones.length ? zones : undefined,
      line: this.ofKind("line").map(({ name, points }) => ({ name, points })),
      ignore: this.ofKind("ignore").map(({ points }) => points),
    };
  }

  ofKind(kind) {
    return this.shapes.filter((shape) => shape.kind === kind);
  }

  #travel(from, to) {
    if (!from.length) return;
    to.push(JSON.stringify(this.shapes));
    const count = this.shapes.length;
    this.shapes = JSON.parse(from.pop());
    this.choose(this.shapes.length === count ? this.index : null);
  }
}

function zoneShape({ polygon, thresholds, alert_after, ...settings }) {
  const [high, medium] = [...(thresholds ?? [])].reverse();
  const delay = alert_after === DEFAULT_ALERT_SECONDS ? null : alert_after;
  return { kind: "zone", points: polygon, medium, high, alert_after: delay, ...settings };
}

function zoneTable({ name, points, medium, high, area, waiting, alert_above, alert_after }) {
  const thresholds = [medium, high].filter(Number.isFinite);
  const alert = Number.isFinite(alert_above) ? { alert_above, alert_after: alert_after ?? undefined } : {};
  return {
    name,
    polygon: points,
    thresholds: thresholds.length ? thresholds : null,
    area,
    waiting,
    ...alert,
  };
}

/** What the server cannot tell from the layout, or "". */
export function problemOf({ medium, high }) {
  return Number.isFinite(medium) && !Number.isFinite(high) ? "say where high starts too" : "";
}
