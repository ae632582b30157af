// The files that a job changed. Only those that are looked at are drawn and fetched.

import { fileDiff } from "./diff.js";
import { html, quiet, redraw, section } from "./dom.js";
import { counted } from "./words.js";

const PAGE = 50;
/** So many files can be found without a search. */
const FEW = 10;

/**
 * @param {string} id
 * @param {() => void} choiceChanged
 */
export function changesPart(id, choiceChanged) {
  /** The files that an action is about. None means all. @type {Set<string>} */
  const chosen = new Set();
  const filter = html("input", {
    type: "search",
    "aria-label": "Find a file",
    placeholder: "Find a file",
    input: () => draw(),
  });
  const totals = quiet();
  const list = html("div");
  const foot = html("div");
  const element = section(
    "Changes",
    html("div", { class: "controls" }, totals, filter),
    list,
    foot,
  );
  /** @type {Map<string, { place: Element, box: HTMLElement, diff: import("./diff.js").FileDiff }>} */
  const rows = new Map();
  /** @type {Job | undefined} */
  let job;
  let shownCount = PAGE;

  function draw() {
    if (!job) return;
    const { files, marks, applied_files, actions } = job.details;
    element.hidden = files.length === 0;
    filter.hidden = files.length <= FEW;
    totals.textContent = totalsOf(files);
    const paths = new Set(files.map((file) => file.path));
    for (const path of chosen) {
      if (paths.has(path)) continue;
      chosen.delete(path);
      rows.delete(path);
    }
    const applied = new Set(applied_files);
    const canChoose = files.length > 1 && actions.includes("branch");
    const matching = markedFirst(files, marks).filter((file) => {
      return file.path.toLowerCase().includes(filter.value.trim().toLowerCase());
    });
    const shown = matching.slice(0, shownCount);
    redraw(
      list,
      shown.map((file) => file.path),
      () => shown.map((file) => rowOf(file.path).place),
    );
    for (const file of shown) {
      const { box, diff } = rowOf(file.path);
      box.hidden = !canChoose;
      diff.update(job, job.details, file, applied.has(file.path));
    }
    const left = matching.length - shown.length;
    redraw(foot, [left, shown.length], () => [
      shown.length === 0 && quiet("No file matches."),
      left > 0 &&
        html(
          "button",
          { click: showMore, "data-key": "more" },
          `Show more of the other ${counted(left, "file")}`,
        ),
    ]);
  }

  function showMore() {
    shownCount *= 2;
    draw();
  }

  /** @param {string} path */
  function rowOf(path) {
    let row = rows.get(path);
    if (!row) {
      const box = checkbox(path);
      const diff = fileDiff(id, path);
      row = { place: html("div", { class: "file" }, box, diff.element), box, diff };
      rows.set(path, row);
    }
    return row;
  }

  /** @param {string} path */
  function checkbox(path) {
    const box = html("input", {
      type: "checkbox",
      "aria-label": `Choose ${path}`,
      "data-key": path,
      change: () => {
        if (box.checked) chosen.add(path);
        else chosen.delete(path);
        choiceChanged();
      },
    });
    return box;
  }

  return {
    element,
    chosen,
    /** @param {Job} current */
    update(current) {
      job = current;
      draw();
    },
    /** @param {Mark} mark */
    reveal(mark) {
      filter.value = "";
      draw();
      rowOf(mark.path).diff.reveal(mark);
    },
  };
}

/**
 * @param {FileTotal[]} files
 * @param {Mark[]} marks
 */
export function markedFirst(files, marks) {
  const marked = new Set(marks.map((mark) => mark.path));
  return [...files].sort((a, b) => Number(marked.has(b.path)) - Number(marked.has(a.path)));
}

/** @param {FileTotal[]} files */
export function totalsOf(files) {
  const added = files.reduce((sum, file) => sum + file.added, 0);
  const removed = files.reduce((sum, file) => sum + file.removed, 0);
  return `${counted(files.length, "file")}, ${counted(added, "line")} added and ${removed.toLocaleString("en")} removed`;
}
