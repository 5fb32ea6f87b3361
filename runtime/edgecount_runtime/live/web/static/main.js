// Asks for the site's state again and again, and hands it to the view that the address names.

import { HistoryView } from "./history/view.js";
import { LiveView } from "./live/view.js";
import { SetupView } from "./setup/view.js";
import { request } from "./shared/api.js";
import { setChildren, setText } from "./shared/dom.js";

const TREND_EVERY_MS = 5000;

const main = document.querySelector("main");
const notice = document.querySelector(".notice");
const [noticeText, signIn] = notice.children;

// A view has an `element`, the `pause` that it wants between states in ms, `open(argument)` and `show(state)`.
const views = { live: new LiveView(), history: new HistoryView(), setup: new SetupView() };
let view, state, answeredAt, timer;
let isAsking = false;
let trendAt = -Infinity;

function route() {
  const [wanted, argument] = location.hash.slice(1).split("/");
  const name = Object.hasOwn(views, wanted) ? wanted : "live";
  view = views[name];
  for (const link of document.querySelectorAll("nav a"))
    link.ariaCurrent = link.hash === `#${name}` ? "page" : null;
  setChildren(main, view.element);
  scrollTo(0, 0);
  view.open(argument);
  trendAt = -Infinity;
  if (state) view.show(state);
  poll();
}

async function poll() {
  clearTimeout(timer);
  if (isAsking || document.hidden) return; // a page that nobody sees costs the board nothing
  isAsking = true;
  try {
    const hasTrend = view === views.live && performance.now() - trendAt >= TREND_EVERY_MS;
    state = {
      ...(await request("state.json", { query: hasTrend ? {} : { trend: 0 }, seconds: 4 })),
      hasTrend,
    };
    answeredAt = new Date();
    if (hasTrend) trendAt = performance.now();
    tell(overloadText(state.cameras));
  } catch (error) {
    forget();
    tell(failureText(error), error.status === 401);
  }
  isAsking = false;
  timer = setTimeout(poll, view.pause);
  if (state) view.show(state);
}

/** An old count must never pass for a new one. */
function forget() {
  const unknown = ({ name, polygon }) => ({ name, polygon, level: "unknown", count: null });
  const cameras = state?.cameras.map((camera) => ({
    ...camera,
    status: "unknown",
    picture: false,
    zones: camera.zones.map(unknown),
    lines: camera.lines.map(({ name, points }) => ({ name, points })),
  }));
  state &&= { ...state, cameras, hasTrend: false };
}

function tell(text, needsToken = false) {
  setText(noticeText, text);
  notice.hidden = !text;
  signIn.hidden = !needsToken;
}

function failureText({ status }) {
  if (status === 401) return "The token has changed. Sign in again.";
  const since = answeredAt ? ` since ${answeredAt.toLocaleTimeString("en-GB")}` : "";
  return `No answer from edgecount${since}. Trying again…`;
}

function overloadText(cameras) {
  const slow = cameras.filter((camera) => camera.overloaded);
  if (!slow.length) return "";
  const [{ name, rate, wanted_rate }] = slow;
  const others = slow.length > 1 ? `, and ${slow.length - 1} more of its cameras too slowly` : "";
  return `This board cannot keep up: ${name} is counted at ${rate.toFixed(1)} of ${wanted_rate} frames a second${others}.`;
}

signIn.addEventListener("click", () => location.reload());
addEventListener("hashchange", route);
document.addEventListener("visibilitychange", () => {
  forget();
  if (state) view.show(state);
  poll();
});
route();
