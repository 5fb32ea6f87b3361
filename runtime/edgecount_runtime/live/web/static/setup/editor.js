// One camera's editor: the tools, the picture with its trails, the list of shapes, and saving.

import { Scene } from "../parts/scene.js";
import { trouble } from "../parts/words.js";
import { address, request } from "../shared/api.js";
import { html, setChildren, setText, svg } from "../shared/dom.js";
import { Draft, problemOf } from "./draft.js";
import { isTyping, shapeForm } from "./form.js";
import { Pen } from "./pen.js";

const TOOLS = { zone: "+ Zone", line: "+ Line", ignore: "+ Ignored area" };
const HINTS = {
  zone: "Drag a rectangle, or click each corner. Go around the heads, not the feet.",
  line: "Drag across where heads pass, or click its two ends.",
  ignore: "Drag or click around a poster, a mannequin or a screen.",
  closing: "Click more corners, and then the first one again.",
  chosen: "Drag it, or its corners. A small dot adds a corner.",
  idle: "Add a shape, or pick one to change it. Trails show where heads go.",
};
const ARROWS = { ArrowLeft: [-2, 0], ArrowRight: [2, 0], ArrowUp: [0, -2], ArrowDown: [0, 2] };
// The server names a zone's settings by their keys in the site file.
const KEY_WORDS = [
  [/^(polygon|ignore): crosses.*/, "its outline crosses itself, or has no area"],
  [/^thresholds.*/, "medium and high must be whole numbers from 1, and high the larger"],
];

export class Editor {
  #number;
  #model;
  #revision = null;
  /** What was loaded is both in use and in the site file. */
  #isSettled = true;
  #isSaving = false;
  #isAskingTrails = false;
  #draft = new Draft((step) => this.#draw(step));
  #scene;
  #pen;
  #tools;
  #trails = svg("g", { class: "trails" });
  #heading = html("span");
  #undo = html("button", { onclick: () => this.#stepBack() }, "Undo");
  #redo = html("button", { onclick: this.#draft.redo }, "Redo");
  #save = html("button", { class: "primary", onclick: () => this.#send() }, "Save");
  #outcome = html("p", { class: "outcome row", role: "status" });
  #hint = html("span", { class: "muted" });
  #finish = html("button", { class: "primary", onclick: () => this.#pen.finish() }, "Finish");
  #list = html("div", { class: "row shapes" });
  #form = html("div");

  constructor(number, model) {
    [this.#number, this.#model] = [number, model];
    this.#scene = new Scene(number, () => this.#pen.draw());
    this.#scene.picture.layer.prepend(this.#trails);
    this.#pen = new Pen(this.#scene.picture, this.#draft, () => this.#draw());
    const kinds = Object.keys(TOOLS).filter((kind) => kind !== "line" || model.finds_heads);
    const toggle = (kind) => this.#pen.start(this.#pen.sketch?.kind === kind ? null : kind);
    this.#tools = kinds.map((kind) =>
      html("button", { value: kind, onclick: () => toggle(kind) }, TOOLS[kind]),
    );
    this.element = html(
      "div",
      { class: "editor" },
      html(
        "section",
        { class: "card" },
        html(
          "div",
          { class: "row tools" },
          this.#heading,
          html("span", { class: "row" }, this.#tools),
          html("span", { class: "row end" }, this.#undo, this.#redo, this.#save),
        ),
        this.#scene.picture.element,
        html("p", { class: "hint" }, this.#hint, this.#finish),
      ),
      html("section", { class: "card" }, this.#outcome, this.#list, this.#form),
    );
    this.#draw();
  }

  get isChanged() {
    return this.#draft.isChanged;
  }

  open(heading) {
    setChildren(this.#heading, heading);
    if (this.#revision && !this.isChanged) this.#fetch();
  }

  show(camera, now) {
    this.#scene.show(camera, trouble(camera, now));
    if (camera.status === "unknown") return setChildren(this.#trails);
    if (!this.#revision) this.#fetch();
    if (this.#model.finds_heads) this.#showTrails();
  }

  press(event) {
    const { key, shiftKey } = event;
    const isCommand = event.ctrlKey || event.metaKey;
    const [draft, pen] = [this.#draft, this.#pen];
    const remove = () => (draft.canRemoveCorner ? draft.removeCorner() : draft.remove());
    const commands = { s: () => this.#save.click(), z: () => (shiftKey ? draft.redo() : this.#stepBack()) };
    const keys = {
      Escape: () => pen.start(null),
      Enter: pen.canFinish && (() => pen.finish()),
      Delete: draft.chosen && remove,
      Backspace: draft.chosen && remove,
    };
    const nudge = draft.chosen && ARROWS[key] && (() => pen.nudge(ARROWS[key]));
    const action = isCommand ? commands[key.toLowerCase()] : keys[key] || nudge;
    if (!action || (event.target.matches("input, select") && action !== commands.s)) return;
    event.preventDefault();
    action();
  }

  #stepBack() {
    if (this.#pen.sketch) this.#pen.takeBack();
    else this.#draft.undo();
  }

  #draw(step) {
    const [draft, sketch] = [this.#draft, this.#pen.sketch];
    this.#scene.draw(
      draft.shapes.map(({ kind, name, points }, at) => ({
        kind,
        name,
        points,
        isSelected: at === draft.index,
      })),
    );
    this.#pen.draw();
    for (const tool of this.#tools)
      Object.assign(tool, { ariaPressed: tool.value === sketch?.kind, disabled: !this.#revision });
    this.#undo.disabled = !draft.canUndo && !sketch;
    this.#redo.disabled = !draft.canRedo;
    this.#save.disabled = this.#isSaving || (!draft.isChanged && this.#isSettled);
    this.#finish.hidden = !this.#pen.canFinish;
    if (draft.isChanged && this.#outcome.dataset.kind === "saved") this.#tell();
    setText(
      this.#hint,
      HINTS[this.#pen.canFinish ? "closing" : (sketch?.kind ?? (draft.chosen ? "chosen" : "idle"))],
    );
    const chip = ({ kind, name }, at) =>
      html(
        "button",
        {
          class: `shape ${kind}`,
          "aria-current": at === draft.index && "true",
          onclick: () => this.#choose(at),
        },
        name ?? "ignored",
      );
    setChildren(this.#list, draft.shapes.map(chip));
    if (!isTyping(step)) setChildren(this.#form, draft.chosen && shapeForm(draft, this.#model));
  }

  #choose(index) {
    this.#pen.start(null);
    this.#draft.choose(index);
    this.#list.children[index].focus();
  }

  async #showTrails() {
    if (this.#isAskingTrails) return;
    this.#isAskingTrails = true;
    const trails = await request(`trails/${this.#number}.json`).catch(() => []);
    this.#isAskingTrails = false;
    const d = trails.map((trail) => `M${trail.map(this.#scene.picture.toPixels).join(" ")}`).join("");
    setChildren(this.#trails, svg("path", { class: "shadow", d }), svg("path", { d }));
  }

  async #fetch() {
    const before = this.#revision;
    try {
      const answer = await request(`layouts/${this.#number}.json`);
      if (this.#revision !== before) return; // another answer came first
      this.#note(answer);
      this.#draft.take(answer.layout);
    } catch (error) {
      this.#tell("error", `The zones cannot be loaded: ${error.message}.`);
    }
  }

  async #send() {
    const draft = this.#draft;
    if (this.#form.firstChild?.reportValidity() === false) return;
    const faulty = draft.shapes.find(problemOf);
    if (faulty) return this.#refuse(faulty, problemOf(faulty));
    const [sent, layout] = [JSON.stringify(draft.shapes), draft.layout];
    this.#isSaving = this.#save.disabled = true;
    try {
      const answer = await request(`layouts/${this.#number}.json`, {
        method: "PUT",
        body: { revision: this.#revision, layout },
        seconds: 60,
      });
      draft.markSaved(sent);
      if (!layout.zone && !draft.isChanged) draft.take(answer.layout);
      this.#note(answer, "Saved, and in use.");
    } catch (error) {
      this.#explain(error);
    }
    this.#isSaving = false;
    this.#draw();
    this.#outcome.scrollIntoView({ block: "nearest" });
  }

  /** Take the server's word on a layout. */
  #note({ revision, running, unsaved }, success) {
    [this.#revision, this.#isSettled] = [revision, running && !unsaved];
    const download = html(
      "a",
      { class: "button", href: address(`layouts/${this.#number}.toml`) },
      "Download as text",
    );
    if (!running) this.#tell("warning", "The site file was edited. Save to put these to use.");
    else if (unsaved)
      this.#tell("warning", `In use until edgecount stops, but not saved: ${unsaved}.`, download);
    else this.#tell("saved", success);
  }

  #explain({ status, message }) {
    const reload = html("button", { onclick: () => this.#fetch() }, "Load the newest");
    if (status === 409)
      return this.#tell("error", `Not saved: ${message}. Undo will bring yours back.`, reload);
    const [, kind, number, cause = message] = message.match(/^(zone|line) (\d+)[,:] (.*)/) ?? [];
    const words = KEY_WORDS.reduce((text, [key, plain]) => text.replace(key, plain), cause);
    this.#refuse(
      this.#draft.ofKind(kind)[number - 1],
      message.startsWith("ignore: ") ? `an ignored area: ${words}` : words,
    );
  }

  #refuse(shape, cause) {
    if (shape) this.#draft.choose(this.#draft.shapes.indexOf(shape));
    this.#tell("error", `Not saved: ${shape ? `${shape.name}: ` : ""}${cause}.`);
  }

  #tell(kind, text, action) {
    this.#outcome.dataset.kind = kind;
    setChildren(this.#outcome, text && html("span", {}, text), action);
  }
}
