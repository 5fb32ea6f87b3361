// Numbers, times and statuses as people read them. Times are ISO 8601, and are shown in the site's own zone.

const FAULTS = {
  lost: "No picture",
  stale: "No new picture",
  covered: "Covered, or too dark to count,",
  noise: "Only noise in the picture",
  frozen: "The picture is frozen",
};

export const clock = (time) => time.slice(11, 16);
export const dateOf = (time) => time.slice(0, 10);

export function day(time, parts = { weekday: "short", day: "numeric", month: "short" }) {
  return new Date(dateOf(time)).toLocaleDateString("en-GB", { ...parts, timeZone: "UTC" });
}

/** Its time of day, after its day unless that is `today`. */
export const moment = (time, today) =>
  dateOf(time) === today ? clock(time) : `${day(time)}, ${clock(time)}`;

export const whole = (number) => (Number.isFinite(number) ? Math.round(number).toLocaleString("en-GB") : "–");
export const people = (count) => `${whole(count)} ${Math.round(count) === 1 ? "person" : "people"}`;

/** A warning that a history's row is of only a part of its period, or "". */
export const coverage = ({ known }) =>
  known < 0.98 ? `${Math.floor(100 * known) || "under 1"}% counted` : "";

export function duration(seconds) {
  if (seconds < 90) return `${Math.round(seconds)} s`;
  return seconds < 5400 ? `${Math.round(seconds / 60)} min` : `${Math.round(seconds / 3600)} h`;
}

/** Its next reading is well overdue, though the last one still holds. */
export const isLate = ({ status, live, age, rate, wanted_rate }) =>
  status === "ok" && live && age > 1 / (rate || wanted_rate) + 2;

/** What is wrong with a camera, or "". */
export function trouble(camera, now) {
  const { status, since, error, age, live } = camera;
  if (status === "unknown") return "Waiting for edgecount…";
  if (status === "off") return live ? "Connecting to the camera…" : "The recording is not playing";
  if (status === "ok") return isLate(camera) ? `The latest reading is ${duration(age)} old` : "";
  return `${FAULTS[status]} since ${moment(since, dateOf(now))}${error ? `: ${error}` : ""}`;
}
