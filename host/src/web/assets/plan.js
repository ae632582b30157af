// A plan as a graph: each step stands in a row below the steps that it follows.

import { html, redraw, section, svg } from "./dom.js";
import { badge } from "./words.js";

/** @type {Record<Phase, [tone: string, words: string]>} */
const PHASES = {
  pending: ["queued", "not begun"],
  working: ["running", "at work"],
  asking: ["waiting", "asks"],
  landing: ["running", "landing"],
  sent_back: ["waiting", "sent back"],
  landed: ["passed", "landed"],
  failed: ["failed", "did not land"],
  held_back: ["queued", "held back"],
};

export function planPart() {
  const rows = html("div", { class: "rows" });
  const lines = svg("svg", { "aria-hidden": "true" });
  const graph = html("div", { class: "graph" }, lines, rows);
  const element = section("Steps", graph);
  /** @type {Step[]} */
  let shown = [];
  const connect = () => lines.replaceChildren(...linesOf(shown, graph));
  new ResizeObserver(connect).observe(rows);
  return {
    element,
    /** @param {Job} job */
    update({ details: { steps } }) {
      element.hidden = steps.length === 0;
      shown = steps;
      redraw(rows, steps, () => inRows(steps).map((row) => html("ul", {}, ...row.map(card))));
      connect();
    },
  };
}

/** @param {Step[]} steps */
function inRows(steps) {
  /** @type {Step[][]} */
  const rows = [];
  const placed = new Set();
  for (;;) {
    const row = steps.filter((step) => {
      return !placed.has(step.name) && step.after.every((name) => placed.has(name));
    });
    if (row.length === 0) return rows;
    for (const step of row) placed.add(step.name);
    rows.push(row);
  }
}

/** @param {Step} step */
function card(step) {
  const [tone, words] = PHASES[step.phase];
  const link = html("a", { href: `#/jobs/${step.job}`, "data-key": step.name }, step.name);
  const detail = step.phase === "pending" ? "" : step.detail;
  return html(
    "li",
    { class: "card padded", "data-step": step.name },
    html("div", { class: "badges" }, link, badge(tone, words), step.grade && badge(step.grade)),
    html("p", { class: "small" }, step.title),
    step.after.length > 0 && html("p", { class: "small quiet" }, `After ${listed(step.after)}`),
    detail && html("p", { class: "small quiet" }, detail),
  );
}

/** @param {string[]} names */
function listed(names) {
  return names.length > 4 ? `${names.length} steps` : names.join(", ");
}

/**
 * A curve from the foot of each step to the head of each that follows it.
 * @param {Step[]} steps
 * @param {Element} graph
 */
function linesOf(steps, graph) {
  const origin = graph.getBoundingClientRect();
  const boxes = new Map();
  for (const node of graph.querySelectorAll("[data-step]")) {
    boxes.set(node.getAttribute("data-step"), node.getBoundingClientRect());
  }
  /** @param {DOMRect} box */
  const middle = (box) => box.left + box.width / 2 - origin.left;
  return steps.flatMap((step) => {
    return step.after.map((name) => {
      const [from, to] = [boxes.get(name), boxes.get(step.name)];
      const [top, bottom] = [from.bottom - origin.top, to.top - origin.top];
      const [start, end, bend] = [middle(from), middle(to), Math.max(top, bottom - 24)];
      return svg("path", { d: `M${start},${top} C${start},${bottom} ${end},${bend} ${end},${bottom}` });
    });
  });
}
