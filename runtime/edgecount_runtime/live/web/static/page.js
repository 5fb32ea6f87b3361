// Names are only ever set as textContent, so they stay text.
const LEVEL_HEIGHTS = { low: 1, medium: 2, high: 3 };
const main = document.querySelector("main");

const copy = (id) => document.getElementById(id).content.firstElementChild.cloneNode(true);
const write = (parent, selector, text) => (parent.querySelector(selector).textContent = text);

function shape(tag, level, attributes) {
  const element = document.createElementNS("http://www.w3.org/2000/svg", tag);
  element.dataset.level = level;
  for (const [name, value] of Object.entries(attributes)) element.setAttribute(name, value);
  return element;
}

function drawTrend(svg, trend, seconds) {
  const heights = trend.map(([, level, count]) => count ?? LEVEL_HEIGHTS[level] ?? 0);
  const top = Math.max(LEVEL_HEIGHTS.high, ...heights);
  const span = Math.min(seconds, Math.max(30, trend[0]?.[0] ?? 0));
  svg.setAttribute("viewBox", `${-span} ${-top} ${span + 1} ${top}`);
  trend.forEach(([age, level], index) => {
    const width = age - (trend[index + 1]?.[0] ?? -1);
    const height = Math.max(heights[index], top / 20);
    svg.append(shape("rect", level, { x: -age, y: -height, width, height }));
  });
}

function card(zone, seconds) {
  const item = copy("zone");
  item.dataset.level = zone.level;
  const density = zone.people_per_m2 === null ? "" : ` · ${zone.people_per_m2.toFixed(2)} per m²`;
  write(item, ".name", zone.name);
  const wait = zone.longest_wait ? ` · wait ${zone.median_wait.toFixed(0)} s, longest ${zone.longest_wait.toFixed(0)} s` : "";
  write(item, ".level", zone.level + density + wait + (zone.alert ? " · alert" : ""));
  write(item, ".count", zone.count?.toFixed(0) ?? "");
  drawTrend(item.querySelector(".trend"), zone.trend, seconds);
  return item;
}

function total(line) {
  const element = document.createElement("p");
  element.textContent = `${line.name}: ${line.in} in, ${line.out} out`;
  return element;
}

function label(zone) {
  const middle = (axis) => zone.polygon.reduce((sum, corner) => sum + corner[axis], 0) / zone.polygon.length;
  const element = document.createElement("span");
  element.textContent = zone.name;
  element.dataset.level = zone.level;
  element.style.left = `${100 * middle(0)}%`;
  element.style.top = `${100 * middle(1)}%`;
  return element;
}

function show({ cameras, trend_seconds }) {
  while (main.children.length > cameras.length) main.lastChild.remove();
  cameras.forEach(({ name, status, picture, zones, lines }, number) => {
    const section = main.children[number] ?? main.appendChild(copy("camera"));
    write(section, "h2 .name", name);
    write(section, ".status", status === "ok" ? "" : status);
    section.querySelector("ul").replaceChildren(...zones.map((zone) => card(zone, trend_seconds)));
    section.querySelector(".lines").replaceChildren(...lines.map(total));
    const figure = section.querySelector("figure");
    const [image, outlines] = figure.children;
    image.hidden = !picture;
    if (picture && image.complete) image.src = `pictures/${number}.jpg?${Date.now()}`;
    outlines.replaceChildren(...zones.map((zone) => shape("polygon", zone.level, { points: zone.polygon.join(" ") })));
    outlines.append(...lines.map((line) => shape("polyline", "", { points: line.points.join(" ") })));
    for (const old of figure.querySelectorAll("span")) old.remove();
    figure.append(...zones.map(label));
  });
}

let state = { cameras: [] };

async function refresh() {
  let alert = "";
  try {
    // Built from the origin, since fetch refuses an address that holds a password.
    const address = new URL("state.json", location.origin + location.pathname);
    state = await (await fetch(address, { signal: AbortSignal.timeout(3000) })).json();
  } catch {
    alert = "does not answer";
    for (const camera of state.cameras) {
      Object.assign(camera, { status: "", picture: false });
      for (const zone of camera.zones) Object.assign(zone, { level: "unknown", count: null, people_per_m2: null, longest_wait: null, trend: [] });
    }
  }
  write(document, "#alert", alert);
  show(state);
  setTimeout(refresh, 1000);
}

refresh();
