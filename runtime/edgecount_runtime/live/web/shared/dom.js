// Making elements. Text is only ever added as text, so a user's names cannot become markup.

function fill(element, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) {
    if (typeof value === "function") element.addEventListener(name.slice("on".length), value);
    else if (isGiven(value)) element.setAttribute(name, value === true ? "" : value);
  }
  setChildren(element, children);
  return element;
}

const isGiven = (value) => value !== null && value !== undefined && value !== false;

/** An HTML element, as in `html("button", { class: "primary", onclick: save }, "Save")`. */
export const html = (tag, attributes = {}, ...children) =>
  fill(document.createElement(tag), attributes, children);

/** The same for SVG. */
export const svg = (tag, attributes = {}, ...children) =>
  fill(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);

/** Replace an element's content. Lists are flattened, and `false`, `null` and `undefined` left out. */
export function setChildren(element, ...children) {
  element.replaceChildren(...children.flat(Infinity).filter(isGiven));
}

/** Change an element's text, unless it is the same or the user has selected some of it. */
export function setText(element, text) {
  const selection = getSelection();
  const isSelected = !selection.isCollapsed && selection.containsNode(element, true);
  if (element.textContent !== text && !isSelected) element.textContent = text;
}
