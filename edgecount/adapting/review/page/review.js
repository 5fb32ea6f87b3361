// One frame at a time. Each change is saved at once, and the saves reach the server in order.

import { request } from "./shared/api.js";
import { setChildren, setText, svg } from "./shared/dom.js";
import { Picture } from "./shared/picture.js";

const byId = (id) => document.getElementById(id);
const picture = new Picture("A frame of the camera", draw);
const unsaved = new Set();
let frames = [];
let wanted = 0;
let shown = null;
let saves = Promise.resolve();

function draw() {
  if (!shown) return;
  const mark = (kind, r, place, heads) => {
    const [cx, cy] = picture.toPixels(place);
    const onclick = (event) => {
      event.stopPropagation();
      change(heads());
    };
    return svg("circle", { class: kind, cx, cy, r, onclick });
  };
  setChildren(
    picture.layer,
    shown.doubtful
      .filter((place) => !shown.heads.includes(place))
      .map((place) => mark("doubtful", 7, place, () => [...shown.heads, place])),
    shown.heads.map((place) => mark("head", 5, place, () => shown.heads.filter((other) => other !== place))),
  );
  const saved = frames.filter((frame) => frame.saved && !unsaved.has(frame)).length;
  setText(
    byId("status"),
    `Frame ${wanted + 1} of ${frames.length} · ${shown.heads.length} heads · ${saved} saved`,
  );
  byId("previous").disabled = wanted === 0;
  byId("skip").disabled = wanted === frames.length - 1;
  byId("undo").disabled = !shown.earlier.length;
}

function change(heads) {
  if (!shown) return;
  shown.earlier.push({ heads: shown.heads, saved: shown.saved });
  save(Object.assign(shown, { heads, saved: true }));
}

function undo() {
  if (shown?.earlier.length) save(Object.assign(shown, shown.earlier.pop()));
}

function save(frame) {
  unsaved.add(frame);
  draw();
  saves = saves.then(sendUnsaved);
}

/** Frames whose save failed are sent again with the next. */
async function sendUnsaved() {
  try {
    for (const frame of [...unsaved]) {
      const { heads, saved } = frame;
      await request(`labels/${frame.name}`, { method: "PUT", body: saved ? heads : null });
      if (heads === frame.heads && saved === frame.saved) unsaved.delete(frame);
    }
    setText(byId("notice"), "");
  } catch (error) {
    setText(byId("notice"), `Not saved: ${error.message}`);
  }
  draw();
}

/** Until the picture has come, clicks change nothing. */
async function show(number) {
  wanted = Math.max(0, Math.min(frames.length - 1, number));
  const frame = frames[wanted];
  shown = null;
  try {
    await picture.load(`frames/${frame.name}`);
    if (frame === frames[wanted]) shown = frame;
    picture.cover("");
  } catch (error) {
    picture.cover(error.message);
  }
  draw();
}

function accept() {
  if (!shown) return;
  if (!shown.saved) change(shown.heads);
  show(wanted + 1);
}

async function train() {
  saves = saves.then(sendUnsaved);
  await saves;
  if (unsaved.size) return;
  try {
    await request("done", { method: "POST", body: {} });
  } catch (error) {
    return setText(byId("notice"), error.message);
  }
  shown = null;
  picture.cover("Training has started. The terminal shows its progress, and you can close this page.");
  for (const button of document.querySelectorAll("button")) button.disabled = true;
}

byId("view").append(picture.element);
picture.layer.onclick = (event) => shown && change([...shown.heads, picture.placeOf(event)]);
byId("previous").onclick = () => show(wanted - 1);
byId("skip").onclick = () => show(wanted + 1);
byId("accept").onclick = accept;
byId("undo").onclick = undo;
byId("train").onclick = train;
byId("zoom").onclick = () => (byId("zoom").ariaPressed = byId("view").classList.toggle("zoomed"));
addEventListener("beforeunload", (event) => unsaved.size && event.preventDefault());

try {
  frames = (await request("frames.json")).map((frame) => ({ ...frame, earlier: [] }));
  show(frames.findIndex((frame) => !frame.saved));
} catch (error) {
  picture.cover(error.message);
}
