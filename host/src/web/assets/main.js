// Shows the view that the address names, and keeps it current.

import { html, problem, quiet, redraw } from "./dom.js";
import { jobView } from "./job.js";
import { listView } from "./list.js";
import { listen } from "./server.js";
import { spendingView } from "./spending.js";

/** @param {string} id */
const byId = (id) => /** @type {HTMLElement} */ (document.getElementById(id));

let refresh = () => {};

/** @param {boolean} movesFocus */
function show(movesFocus) {
  const [path, query] = location.hash.slice(1).split("?");
  const options = new URLSearchParams(query);
  const id = /^\/jobs\/([\w-]+)$/.exec(path)?.[1];
  const isSpending = path === "/spending";
  byId("to-jobs").ariaCurrent = isSpending ? null : "page";
  byId("to-spending").ariaCurrent = isSpending ? "page" : null;

  /**
   * Keeps a choice in the address, so that a link or a reload shows the same.
   * @param {string} name
   * @param {string} value
   */
  const choose = (name, value) => {
    if (value) options.set(name, value);
    else options.delete(name);
    history.replaceState(null, "", `#${path || "/"}${options.size ? `?${options}` : ""}`);
    refresh();
  };
  let view;
  if (id) view = jobView(id, () => refresh());
  else if (isSpending) view = spendingView(options, choose);
  else view = listView(options, choose);

  const state = html("div", {}, quiet("Loading…"));
  byId("view").replaceChildren(state, view.element);
  view.element.hidden = true;
  refresh = oneAtATime(async () => {
    try {
      await view.refresh();
      redraw(state, null, () => []);
      if (view.element.hidden) {
        view.element.hidden = false;
        if (movesFocus) view.element.querySelector("h1")?.focus({ preventScroll: true });
      }
    } catch (error) {
      const retry = html("button", { click: () => refresh(), "data-key": "retry" }, "Try again");
      redraw(state, String(error), () => [problem(error), html("p", {}, retry)]);
    }
  });
  refresh();
}

/**
 * Calls that come while `work` runs make it run once more, so that an old answer never wins.
 * @param {() => Promise<void>} work
 */
function oneAtATime(work) {
  let isRunning = false;
  let isDue = false;
  return async () => {
    isDue = true;
    if (isRunning) return;
    isRunning = true;
    while (isDue) {
      isDue = false;
      await work();
    }
    isRunning = false;
  };
}

window.addEventListener("hashchange", () => {
  window.scrollTo(0, 0);
  show(true);
});
show(false);
listen(
  () => refresh(),
  (isConnected) => {
    byId("connection").textContent = isConnected ? "" : "Not connected. Is glm-crew ui running?";
  },
);
