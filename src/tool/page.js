// Draws the data that page.c writes.  Names enter the page only as text nodes.
// @ts-check
"use strict";

/**
 * @typedef {{address: number, module?: string, function?: string, file?: string,
 *            line?: number}} Call
 * @typedef {{stack: number, bytes: number, blocks: number, growth?: number, root?: string,
 *            path?: {steps: number[][], omitted: number}}} Holder
 * @typedef {{direct: boolean, bytes: number, blocks: number, stack: Call[]}} Leak
 * @typedef {{id: number, time: number, reason: string, sampled: boolean, chosen: boolean,
 *            holders: Holder[], leaks: Leak[]}} Snapshot
 * @typedef {{name: string, module: string, bytes: number, parent?: Frame,
 *            children: Map<string, Frame>}} Frame
 * @typedef {{step: number, names: string[]}} Units
 * @typedef {{name: string, points: number[][]}} Series
 */

/** @param {string} id */
const byId = id => /** @type {HTMLInputElement} */ (document.getElementById(id));

/**
 * @type {{header: {pid: number, kind: string, command: string[]}, duration: number,
 *         notes: {text: string}[], statistics: string[][], usage: number[][],
 *         pauses: [number, number, string][], snapshots: Snapshot[], calls: Call[],
 *         stacks: Record<number, number[]>}}
 */
const data = JSON.parse(byId("data").textContent ?? "");

const BYTES = {step: 1024, names: ["B", "KiB", "MiB", "GiB", "TiB"]};
const TIME = {step: 1000, names: ["ns", "µs", "ms", "s"]};
const CHART = {height: 190, left: 62, right: 24, top: 8, bottom: 20};
const ROW_HEIGHT = 20, NARROWEST_FRAME = 0.004, ROWS_AT_ONCE = 15, CALLS_IN_BRIEF = 3;

// Text

/** @param {number} amount @param {Units} units */
function unitFor(amount, units) {
  const power = Math.floor(Math.log(Math.max(Math.abs(amount), 1)) / Math.log(units.step) + 1e-9);
  return Math.min(power, units.names.length - 1);
}

/** @param {number} amount @param {Units} units */
function phrase(amount, units) {
  const unit = unitFor(amount, units), scaled = amount / units.step ** unit;
  return `${Number(scaled.toFixed(Math.abs(scaled) < 100 ? 1 : 0))} ${units.names[unit]}`;
}

/** @param {number} count @param {string} noun */
const counted = (count, noun) => `${count.toLocaleString("en")} ${noun}${count === 1 ? "" : "s"}`;

/** @param {string} path */
const baseName = path => path.slice(path.lastIndexOf("/") + 1);

/** @param {Call} call */
function placeOf(call) {
  if (call.file) return `${baseName(call.file)}:${call.line}`;
  return call.module ? `${baseName(call.module)}+0x${call.address.toString(16)}` : "generated code";
}

/** @param {Call} call */
const nameOf = call => call.function ?? placeOf(call);

/** @param {number} stack */
const callsOf = stack => data.stacks[stack].map(position => data.calls[position]);

/** @param {Call[]} calls */
const inBrief = calls => calls.slice(0, CALLS_IN_BRIEF).map(nameOf).join(" ← ") || "unknown stack";

/** @param {string} tag @param {string} className @param {...(Node|string)} children */
function element(tag, className, ...children) {
  const made = document.createElement(tag);
  if (className) made.className = className;
  made.append(...children);
  return made;
}

// Charts

/** @param {Element} parent @param {string} tag @param {Record<string, string|number>} attributes */
function addShape(parent, tag, attributes) {
  const shape = document.createElementNS("http://www.w3.org/2000/svg", tag);
  for (const [name, value] of Object.entries(attributes)) shape.setAttribute(name, String(value));
  return parent.appendChild(shape);
}

/** Round values from 0 to at least the largest. @param {number} largest @param {Units} units */
function ticksUpTo(largest, units) {
  const unit = units.step ** unitFor(largest / 5, units), rough = Math.max(largest / 5 / unit, 1);
  const decade = 10 ** Math.floor(Math.log10(rough));
  const gap = unit * decade * ([1, 2, 5].find(factor => factor * decade >= rough) ?? 10);
  return Array.from({length: Math.max(Math.ceil(largest / gap), 1) + 1}, (_, i) => i * gap);
}

/** @param {HTMLElement} box @param {number} largest @param {Units} units */
function drawAxes(box, largest, units) {
  const width = box.clientWidth, floor = CHART.height - CHART.bottom;
  const ticks = ticksUpTo(largest, units), duration = Math.max(data.duration, 1);
  /** @param {number} time */
  const x = time => CHART.left + time / duration * (width - CHART.left - CHART.right);
  /** @param {number} value */
  const y = value => floor - value / ticks[ticks.length - 1] * (floor - CHART.top);

  const svg = addShape(box, "svg", {width, height: CHART.height, role: "img", "aria-label": box.id});
  for (const tick of ticks) {
    addShape(svg, "path", {class: "grid", d: `M${x(0)} ${y(tick)}H${x(duration)}`});
    addShape(svg, "text", {x: x(0) - 6, y: y(tick) + 4, "text-anchor": "end"})
      .append(tick ? phrase(tick, units) : "0");
  }
  for (const tick of ticksUpTo(duration, TIME).filter(time => time <= duration))
    addShape(svg, "text", {x: x(tick), y: floor + 15, "text-anchor": "middle"})
      .append(tick ? phrase(tick, TIME) : "0");
  return {svg, x, y};
}

/** The highest point in each column of pixels, so that a long run keeps its peaks.
 * @param {number[][]} points @param {(time: number) => number} x */
function peaksOf(points, x) {
  /** @type {Map<number, number>} */
  const peaks = new Map();
  for (const [time, value] of points) {
    const column = Math.round(x(time));
    peaks.set(column, Math.max(peaks.get(column) ?? 0, value));
  }
  return [...peaks].sort((a, b) => a[0] - b[0]);
}

/** @param {string} id @param {Series[]} series @param {Units} units @param {boolean} asBars */
function drawChart(id, series, units, asBars) {
  const box = byId(id), all = series.flatMap(one => one.points);
  box.replaceChildren();
  if (all.length === 0) return box.append(element("p", "quiet", "None recorded."));

  const {svg, x, y} = drawAxes(box, all.reduce((most, p) => Math.max(most, p[1]), 0), units);
  const moment = currentSnapshot();
  if (moment) addShape(svg, "path", {class: "moment", d: `M${x(moment.time)} ${y(0)}V${CHART.top}`});
  const drawn = series.map(({name, points}, i) => {
    const peaks = peaksOf(points, x), colour = `var(--series-${(i + Number(asBars)) % 4})`;
    const strokes = peaks.map(([column, value], n) =>
      asBars ? `M${column} ${y(0)}V${Math.min(y(value), y(0) - 1)}`
             : `${n ? "L" : "M"}${column} ${y(value)}${peaks.length === 1 ? "h3" : ""}`);
    addShape(svg, "path", {class: "series", d: strokes.join(""), style: `stroke: ${colour}`});
    const key = element("span", "key", name);
    key.style.borderColor = colour;
    return {name, peaks, key};
  });
  byId(`${id}-legend`).replaceChildren(...drawn.map(one => one.key));

  box.onmouseleave = () => drawn.forEach(({name, key}) => key.replaceChildren(name));
  box.onmousemove = event => {
    const column = event.clientX - box.getBoundingClientRect().left;
    for (const {name, peaks, key} of drawn) {
      const near = peaks.reduce((a, b) => Math.abs(a[0] - column) < Math.abs(b[0] - column) ? a : b);
      key.replaceChildren(`${name} ${phrase(near[1], units)}`);
    }
  };
}

function drawCharts() {
  const sizes = ["RSS", "heap", "live"].map((name, i) =>
    ({name, points: data.usage.map(row => [row[0], row[i + 1]])}));
  drawChart("memory", sizes, BYTES, false);
  const pauses = [...new Set(data.pauses.map(row => row[2]))].map(name =>
    ({name, points: data.pauses.filter(row => row[2] === name).map(row => [row[0], row[1]])}));
  drawChart("pauses", pauses, TIME, true);
}

// The flame graph

/** A run of nameless callers in one module makes one frame. @param {Holder[]} holders */
function frameTree(holders) {
  /** @type {Frame} */
  const top = {name: "all live memory", module: "", bytes: 0, children: new Map()};
  for (const holder of holders) {
    let frame = top;
    top.bytes += holder.bytes;
    const calls = callsOf(holder.stack).reverse();
    if (calls.length === 0) calls.push({address: 0, function: "unknown stack"});
    for (const [i, call] of calls.entries()) {
      const module = baseName(call.module ?? "");
      const name = call.function || !module || i === calls.length - 1 ? nameOf(call) : `[${module}]`;
      if (!call.function && name === frame.name) continue;
      const child = frame.children.get(name) ??
        {name, module, bytes: 0, parent: frame, children: new Map()};
      frame.children.set(name, child);
      child.bytes += holder.bytes;
      frame = child;
    }
  }
  return top;
}

/** @param {string} text */
const hashOf = text => [...text].reduce((hash, c) => (hash * 31 + c.charCodeAt(0)) % 9973, 7);

/** @param {Frame} frame @param {number} depth @param {number} left @param {number} width */
function addFrame(frame, depth, left, width) {
  const box = element("button", "frame", frame.name);
  const hue = 12 + hashOf(frame.module) % 40, lightness = 70 + hashOf(frame.name) % 12;
  Object.assign(box.style, {
    top: `${depth * ROW_HEIGHT}px`, left: `${left * 100}%`, width: `${width * 100}%`,
    background: frame.module ? `hsl(${hue} 88% ${lightness}%)` : "#d5d9dd",
  });
  box.title = `${phrase(frame.bytes, BYTES)}: ${frame.name}${frame.module && ` in ${frame.module}`}`;
  box.onmouseenter = box.onfocus = () => byId("flame-detail").replaceChildren(box.title);
  box.onclick = () => drawFlame(frame);
  byId("flame").append(box);
}

function markFoundFrames() {
  const wanted = byId("search").value.toLowerCase();
  for (const box of byId("flame").children)
    box.classList.toggle("found", wanted !== "" && !!box.textContent?.toLowerCase().includes(wanted));
}

/** @param {Frame} focus The frame that gets the full width. */
function drawFlame(focus) {
  byId("flame").replaceChildren();
  const callers = [];
  for (let frame = focus.parent; frame; frame = frame.parent) callers.unshift(frame);
  callers.forEach((frame, depth) => addFrame(frame, depth, 0, 1));

  let rows = 0;
  const pending = [{frame: focus, depth: callers.length, left: 0}];
  for (let {frame, depth, left} of pending) {
    addFrame(frame, depth, left, frame.bytes / focus.bytes);
    rows = depth + 1;
    for (const child of [...frame.children.values()].sort((a, b) => b.bytes - a.bytes)) {
      if (child.bytes / focus.bytes >= NARROWEST_FRAME)
        pending.push({frame: child, depth: depth + 1, left});
      left += child.bytes / focus.bytes;
    }
  }
  byId("flame").style.height = `${rows * ROW_HEIGHT}px`;
  byId("flame-detail").replaceChildren("Callers are above, and width is bytes. Click to zoom.");
  markFoundFrames();
}

// Holders and leaks

/** @param {Call[]} calls @param {number} blocks */
function stackColumn(calls, blocks) {
  const items = calls.map(call => {
    const place = element("span", "quiet", call.function ? placeOf(call) : "");
    place.title = call.file ?? call.module ?? "";
    return element("li", "", element("code", "", nameOf(call), " ", place));
  });
  return element("div", "", element("p", "quiet", `${counted(blocks, "block")}, allocated at`),
                 element("ol", "", ...items));
}

/** @param {Holder} holder */
function pathColumn({root, path}) {
  if (!path) return element("p", "quiet", "This snapshot has no path to these.");
  const steps = path.steps.map(([stack, bytes, count]) =>
    element("li", "", `${counted(count, "object")} of ${phrase(bytes, BYTES)} `,
            element("code", "quiet", stack ? inBrief(callsOf(stack)) : "")));
  const gap = path.omitted ? `, leaving out ${counted(path.omitted, "object")} in the middle` : "";
  return element("div", "", element("p", "quiet", `One path from a root${gap}`),
                 element("ol", "path", element("li", "", element("code", "root", root ?? "")), ...steps));
}

/** @param {number} bytes @param {string} remark @param {Call[]} calls @param {...Node} columns */
function row(bytes, remark, calls, ...columns) {
  const summary = element("summary", "", element("b", "", phrase(bytes, BYTES)),
                          element("span", "change", remark), element("code", "", inBrief(calls)));
  return element("details", "", summary, element("div", "columns", ...columns));
}

/** @param {Holder} holder */
function holderRow(holder) {
  const calls = callsOf(holder.stack), growth = holder.growth ?? 0;
  const made = row(holder.bytes, growth ? `${growth > 0 ? "+" : ""}${phrase(growth, BYTES)}` : "",
                   calls, stackColumn(calls, holder.blocks), pathColumn(holder));
  made.querySelector(".change")?.setAttribute("title", "Since the first snapshot");
  return made;
}

/** @param {Leak} leak */
const leakRow = leak => row(leak.bytes, leak.direct ? "direct" : "indirect", leak.stack,
                            stackColumn(leak.stack, leak.blocks));

/** @template T @param {string} id @param {T[]} items @param {(item: T) => HTMLElement} rowOf */
function drawList(id, items, rowOf) {
  const list = byId(id), more = element("button", "", "Show more");
  const extend = () => {
    const shown = list.children.length - 1;
    more.before(...items.slice(shown, shown + ROWS_AT_ONCE).map(rowOf));
    more.hidden = shown + ROWS_AT_ONCE >= items.length;
  };
  list.replaceChildren(more);
  more.onclick = extend;
  extend();
  list.querySelector("details")?.setAttribute("open", "");
  byId(`${id}-section`).hidden = items.length === 0;
}

// The page

/** @returns {Snapshot | undefined} */
const currentSnapshot = () => data.snapshots[Number(byId("snapshot").value)];

function drawSnapshot() {
  drawCharts();
  const snapshot = currentSnapshot();
  byId("snapshot").hidden = byId("search").hidden = !snapshot;
  if (!snapshot) return byId("flame-detail").replaceChildren("The recording has no snapshot.");
  drawFlame(frameTree(snapshot.holders));
  const order = byId("order").value === "growth" ? "growth" : "bytes";
  const holders = [...snapshot.holders].sort((a, b) => (b[order] ?? 0) - (a[order] ?? 0));
  drawList("holders", holders, holderRow);
  drawList("leaks", snapshot.leaks, leakRow);
}

function drawPage() {
  const {pid, kind, command} = data.header;
  document.title = `${baseName(command[0] ?? "")} – Gleaner`;
  byId("process").append(`Gleaner · ${kind} recording of process ${pid}`);
  byId("command").append(command.join(" "));
  for (const [label, text] of data.statistics)
    byId("statistics").append(element("div", "", element("dt", "", label), element("dd", "", text)));
  for (const {text} of data.notes) byId("notes").append(element("li", "", text));
  data.snapshots.forEach(({id, time, reason, sampled, chosen, holders}, i) => {
    const bytes = phrase(holders.reduce((sum, holder) => sum + holder.bytes, 0), BYTES);
    const label = `Snapshot ${id} (${reason}, at ${phrase(time, TIME)}): ${sampled ? "about " : ""}${bytes}`;
    byId("snapshot").append(new Option(label, String(i), chosen, chosen));
  });
  byId("snapshot").onchange = byId("order").onchange = drawSnapshot;
  byId("search").oninput = markFoundFrames;
  window.onresize = drawCharts;
  drawSnapshot();
}

drawPage();
