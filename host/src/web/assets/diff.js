// The diff of one file, with each doubt and finding below its lines.

import { html, problem, quiet, redraw } from "./dom.js";
import { sentence } from "./evidence.js";
import { get, versionOf } from "./server.js";
import { badge, counted, nameOfMark } from "./words.js";

/** A file with more changed lines than this starts closed, unless it is marked. */
const LARGE = 400;
const LINES_AT_ONCE = 2000;
const LONGEST_LINE = 2000;

/** @typedef {{ kind: string, before?: number, after?: number, text: string }} Line */

/**
 * One element for as long as the job is shown, so that it stays open, closed or scrolled to.
 * @param {string} id
 * @param {string} path
 * @param {number} [attempt]
 */
export function fileDiff(id, path, attempt) {
  const body = html("div", {}, html("p", { class: "quiet padded" }, "Loading…"));
  const summary = html("summary");
  const element = html("details", { class: "diff card" }, summary, body);
  /** @type {Mark[]} */
  let marks = [];
  let isInView = false;
  /** What the patch was fetched for, and what it should be fetched for now. */
  let fetched = "";
  let wanted = "";
  let loading = Promise.resolve();

  function load() {
    if (fetched === wanted) return loading;
    fetched = wanted;
    loading = loading.then(async () => {
      try {
        const { patch } = await get(`jobs/${id}/diff`, { path, attempt: String(attempt ?? "") });
        redraw(body, [patch, marks], () => draw(parse(patch), marks));
      } catch (error) {
        redraw(body, String(error), () => [problem(error)]);
        fetched = "";
      }
    });
    return loading;
  }

  // The body of a closed file is never in view, so this also waits until the file is opened.
  const watch = (/** @type {IntersectionObserverEntry[]} */ entries) => {
    isInView = entries[entries.length - 1].isIntersecting;
    if (isInView) load();
  };
  new IntersectionObserver(watch, { rootMargin: "400px" }).observe(body);

  return {
    element,
    /**
     * @param {Job} job
     * @param {Work} work The job's, or one attempt's.
     * @param {FileTotal} file
     */
    update(job, work, file, isApplied = false) {
      marks = work.marks.filter((mark) => mark.path === path);
      if (!wanted) element.open = marks.length > 0 || file.added + file.removed <= LARGE;
      // A running worker can rewrite a line and leave the file's totals as they were.
      wanted = JSON.stringify([file, marks, versionOf(job)]);
      redraw(summary, [file, marks.length, isApplied], () => [
        html("code", { class: "path" }, path),
        marks.length > 0 && badge("weak", counted(marks.length, "note")),
        isApplied && badge("applied"),
        html("span", { class: "added" }, `+${file.added}`),
        html("span", { class: "removed" }, `−${file.removed}`),
      ]);
      if (isInView) load();
    },
    /** @param {Mark} mark */
    async reveal(mark) {
      element.open = true;
      await load();
      const index = marks.findIndex((known) => JSON.stringify(known) === JSON.stringify(mark));
      const note = body.querySelector(`[data-mark="${index}"]`);
      const target = note instanceof HTMLElement ? note : summary;
      target.scrollIntoView({ block: "center" });
      target.focus({ preventScroll: true });
    },
  };
}

/** @typedef {ReturnType<typeof fileDiff>} FileDiff */

/**
 * @param {string} patch
 * @returns {Line[]}
 */
function parse(patch) {
  const lines = [];
  let isInHunk = false;
  let before = 0;
  let after = 0;
  for (const line of patch.replace(/\n$/, "").split("\n")) {
    const hunk = /^@@ -(\d+)(?:,\d+)? \+(\d+)/.exec(line);
    const text = line.slice(1);
    if (hunk) {
      if (isInHunk) lines.push({ kind: "gap", text: "⋯" });
      isInHunk = true;
      before = Number(hunk[1]);
      after = Number(hunk[2]);
    } else if (!isInHunk) {
      const isNews = /^(Binary files|old mode|new mode|deleted file|rename from) /.test(line);
      if (isNews) lines.push({ kind: "gap", text: line });
    } else if (line.startsWith("+")) {
      lines.push({ kind: "plus", after: after++, text });
    } else if (line.startsWith("-")) {
      lines.push({ kind: "minus", before: before++, text });
    } else if (line.startsWith(" ")) {
      lines.push({ kind: "same", before: before++, after: after++, text });
    } else {
      lines.push({ kind: "gap", text: text.trim() });
    }
  }
  return lines;
}

/**
 * @param {Line[]} lines
 * @param {Mark[]} marks
 */
function draw(lines, marks) {
  // The lines of a file that is deleted are counted in the old one.
  const side = lines.some((line) => line.after !== undefined) ? "after" : "before";
  const covered = new Set();
  /** The notes below each line. Those at -1 are about no line that is shown. @type {Map<number, Element[]>} */
  const notes = new Map();
  for (const [index, mark] of marks.entries()) {
    let end = -1;
    for (const [at, line] of lines.entries()) {
      const number = line[side];
      if (
        mark.lines &&
        number !== undefined &&
        number >= mark.lines[0] &&
        number <= mark.lines[1]
      ) {
        covered.add(line);
        end = at;
      }
    }
    notes.set(end, [...(notes.get(end) ?? []), note(mark, index, end < 0)]);
  }

  const code = html("div", { class: "code" }, ...(notes.get(-1) ?? []));
  const more = html("button", {
    class: "link padded",
    click: () => drawUpTo(drawn + LINES_AT_ONCE),
  });
  let drawn = 0;
  /** @param {number} end */
  function drawUpTo(end) {
    for (; drawn < Math.min(end, lines.length); drawn++) {
      code.append(row(lines[drawn], covered.has(lines[drawn])), ...(notes.get(drawn) ?? []));
    }
    more.hidden = drawn === lines.length;
    more.textContent = `Show more of the other ${counted(lines.length - drawn, "line")}`;
  }
  drawUpTo(Math.max(LINES_AT_ONCE, ...[...notes.keys()].map((at) => at + 4)));
  if (lines.length === 0)
    code.append(html("div", { class: "padded" }, quiet("The file is empty.")));
  return [code, more];
}

/**
 * @param {Line} line
 * @param {boolean} isMarked
 */
function row({ kind, before, after, text }, isMarked) {
  const cut = text.length - LONGEST_LINE;
  const shown =
    cut > 0 ? `${text.slice(0, LONGEST_LINE)} … and ${counted(cut, "more character")}` : text;
  return html(
    "div",
    { class: `line ${kind}${isMarked ? " marked" : ""}` },
    html("span", { class: "number", "aria-hidden": "true" }, String(before ?? "")),
    html("span", { class: "number" }, String(after ?? "")),
    html("span", { class: "sign" }, { plus: "+", minus: "−" }[kind]),
    html("span", { class: "text" }, shown),
  );
}

/**
 * @param {Mark} mark
 * @param {number} index
 * @param {boolean} namesLine
 */
function note(mark, index, namesLine) {
  const where = namesLine && mark.lines ? ` at line ${mark.lines[0]}` : "";
  return html(
    "div",
    { class: `note ${mark.kind === "high" ? "bad" : "warn"}`, "data-mark": index, tabindex: -1 },
    html("strong", {}, `${nameOfMark(mark.kind)}${where}. `),
    sentence(mark.text),
  );
}
