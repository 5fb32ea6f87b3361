// The chosen shape's name and settings.

import { html } from "../shared/dom.js";
import { DEFAULT_ALERT_SECONDS } from "./draft.js";

/** The step of the changes that typing makes. The form is not rebuilt for them. */
export const isTyping = (step) => step?.startsWith("typing");

export function shapeForm(draft, model) {
  const shape = draft.chosen;

  function input(key, attributes, read) {
    const oninput = ({ target }) => draft.change(() => (shape[key] = read(target)), `typing ${key}`);
    return html("input", { value: shape[key], ...attributes, oninput });
  }
  const field = (label, control) =>
    html("label", { class: "field" }, html("span", { class: "muted" }, label), control);
  const number = (key, label, attributes) =>
    field(
      label,
      input(key, { type: "number", inputmode: "decimal", ...attributes }, ({ value }) =>
        value === "" ? null : Number(value),
      ),
    );
  const button = (text, onclick, attributes = {}) =>
    html("button", { type: "button", onclick, ...attributes }, text);

  const zoneSettings = () => [
    model.counts &&
      html(
        "div",
        { class: "fields" },
        number("medium", "Medium from (people)", { min: 1, name: "medium" }),
        number("high", "High from (people)", { min: 1, placeholder: model.thresholds[1] }),
        number("alert_above", "Alert above (people)", { min: 0, placeholder: "no alert" }),
        number("alert_after", "… for (seconds)", { min: 0, step: "any", placeholder: DEFAULT_ALERT_SECONDS }),
        number("area", "Floor area (m²)", { min: 0.01, step: "any", placeholder: "not known" }),
      ),
    model.finds_heads &&
      html(
        "label",
        { class: "row" },
        input("waiting", { type: "checkbox", value: null, checked: shape.waiting }, ({ checked }) => checked),
        "Time how long people wait",
      ),
  ];
  // The model's thresholds hold only while the zone has none of its own.
  const hintMedium = () =>
    form.elements.medium?.setAttribute("placeholder", shape.high ? "never" : model.thresholds[0]);
  const form = html(
    "form",
    { onsubmit: (event) => event.preventDefault(), oninput: hintMedium },
    shape.kind === "ignore"
      ? html("p", { class: "muted" }, "Nobody whose head is in this area is counted.")
      : field(
          "Name",
          input("name", { required: true, maxlength: 64 }, ({ value }) => value),
        ),
    shape.kind === "zone" && zoneSettings(),
    html(
      "div",
      { class: "row" },
      shape.kind === "line" && button("Swap in and out", () => draft.change(() => shape.points.reverse())),
      draft.canRemoveCorner && button("Remove corner", () => draft.removeCorner()),
      button("Delete", () => draft.remove(), { class: "danger end" }),
    ),
  );
  hintMedium();
  return form;
}
