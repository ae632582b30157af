// Why a job has its grade.

import { folded, html, quiet, section } from "./dom.js";
import { nameOfMark } from "./words.js";

/** @type {Record<string, string>} */
const MEANINGS = {
  strong: "Tests that the worker never saw pass, and run all of the change that matters.",
  fair: "Nothing is in doubt. Read the unproven lines before you apply it.",
  weak: "The tests do not prove this change. Read the doubts before you apply it.",
};

const NO_PASS = "The change did not pass its tests.";
const NO_ACCOUNTS = "No independent test confirms this change. Read the diff before you apply it.";
/** The diff marks all of them. */
const MOST_UNPROVEN = 12;

/**
 * @param {Details} details
 * @param {(mark: Mark) => void} reveal Shows a mark in the diff.
 */
export function evidenceOf({ evidence, verify, marks }, reveal) {
  const run = verify?.command && verify.exit_code !== null && lastRun(verify);
  if (!evidence) return run && section("Evidence", html("div", { class: "card padded" }, run));
  const doubts = evidence.doubts.map((doubt, index) => {
    const own = marks.filter((mark) => mark.doubt === index);
    // The diff shows the lines themselves.
    const isInDiff = doubt.code === "untested_change" && own.length > 0;
    return html(
      "li",
      {},
      html("strong", {}, nameOfMark(doubt.code)),
      " ",
      ...own.map((mark) =>
        html("button", { class: "link place", click: () => reveal(mark) }, placeOf(mark)),
      ),
      own.length === 0 && doubt.at && html("code", {}, doubt.at),
      html("div", {}, sentence(doubt.text)),
      !isInDiff && doubt.detail && folded(doubt.detail.trim(), "output", 5),
    );
  });
  return section(
    "Evidence",
    html(
      "div",
      { class: "card padded" },
      html("p", {}, meaning(evidence)),
      figures(evidence),
      doubts.length > 0 && html("ul", { class: "doubts" }, ...doubts),
      leftToRead(evidence, marks, reveal),
      evidence.unconfirmed !== null && quiet(sentence(evidence.unconfirmed)),
      ...evidence.notes.map((note) => quiet(sentence(note))),
      tests("Tests that passed before and now fail", evidence.broken, true),
      tests("Tests that fail without the change and pass with it", evidence.fixed, false),
      tests("Tests that failed before and still do", evidence.still_failing, false),
      run,
    ),
  );
}

/** @param {Evidence} evidence */
function meaning({ grade, doubts, lines }) {
  if (grade === "weak" && doubts.length === 0) return NO_PASS;
  return grade === "fair" && !lines ? NO_ACCOUNTS : MEANINGS[grade];
}

/**
 * @param {Evidence} evidence
 * @param {Mark[]} marks
 * @param {(mark: Mark) => void} reveal
 */
function leftToRead({ requirements, unproven }, marks, reveal) {
  const items = requirements
    .filter(({ is_checked }) => !is_checked)
    .map(({ text }) =>
      html("li", {}, html("strong", {}, "Unchecked requirement"), html("div", {}, text)),
    );
  for (const { at, text } of unproven.slice(0, MOST_UNPROVEN)) {
    const mark = marks.find((mark) => mark.kind === "unproven" && placeOf(mark) === at);
    const place = mark
      ? html("button", { class: "link place", click: () => reveal(mark) }, at)
      : html("code", {}, at);
    const name = html("strong", {}, nameOfMark("unproven"));
    items.push(html("li", {}, name, " ", place, html("div", {}, sentence(text))));
  }
  const more = unproven.length - MOST_UNPROVEN;
  if (more > 0) items.push(html("li", {}, `And ${more} more, which are marked in the diff.`));
  return items.length > 0 && html("ul", { class: "doubts unproven" }, ...items);
}

/** @param {Evidence} evidence */
export function figures({ fixed, broken, mutants, independent, lines, review }) {
  const pairs = [
    ["Tests fixed", String(fixed.count)],
    ["Tests broken", String(broken.count)],
    ["Faults caught", mutants.tried ? `${mutants.caught} of ${mutants.tried}` : "none tried"],
    [
      "Unseen tests passed",
      independent.ran ? `${independent.passed} of ${independent.ran}` : "none run",
    ],
    ["Lines unproven", lines ? `${lines.unproven} of ${lines.changed}` : "not counted"],
    ["Review", review],
  ];
  const items = pairs.map(([name, value]) =>
    html("div", {}, html("dt", {}, name), html("dd", {}, value)),
  );
  return html("dl", { class: "tiles" }, ...items);
}

/** @param {Mark} mark */
function placeOf({ path, lines }) {
  if (!lines) return path;
  return `${path}:${lines[0]}${lines[1] > lines[0] ? `-${lines[1]}` : ""}`;
}

/** @param {string} text */
export function sentence(text) {
  return text.replace(/^[a-z]+(?=[ ,])/, (word) => word[0].toUpperCase() + word.slice(1));
}

/**
 * @param {string} title
 * @param {TestList} list
 * @param {boolean} isOpen
 */
function tests(title, { count, first }, isOpen) {
  if (count === 0) return null;
  const names = first.map((name) => html("li", {}, html("code", {}, name)));
  if (count > first.length) names.push(html("li", {}, `and ${count - first.length} more`));
  const summary = html("summary", {}, `${title} (${count})`);
  return html("details", { open: isOpen }, summary, html("ul", { class: "tests" }, ...names));
}

/** @param {NonNullable<Details["verify"]>} verify */
function lastRun({ command, exit_code, tail }) {
  return html(
    "details",
    { open: exit_code !== 0 },
    html("summary", {}, html("code", {}, command), ` exited with ${exit_code}`),
    tail.trim() ? folded(tail.trim(), "output", 12) : quiet("It printed nothing that was kept."),
  );
}
