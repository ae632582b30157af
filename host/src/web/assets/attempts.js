// A job's attempts, side by side.

import { markedFirst, totalsOf } from "./changes.js";
import { fileDiff } from "./diff.js";
import { html, quiet, redraw, section } from "./dom.js";
import { figures, sentence } from "./evidence.js";
import { badge, badges, counted, dollars, nameOfMark } from "./words.js";

const FILES_SHOWN = 20;

/** @param {string} id */
export function attemptsPart(id) {
  const columns = html("div", { class: "attempts" });
  const element = section("Attempts", columns);
  return {
    element,
    /** @param {Job} job */
    update({ details: { attempts } }) {
      // A single attempt is the job itself.
      element.hidden = attempts.length < 2;
      if (element.hidden) return;
      for (const [index, attempt] of attempts.entries()) {
        const column =
          columns.children[index] ?? columns.appendChild(html("article", { class: "card padded" }));
        redraw(column, attempt, () => draw(id, attempt));
      }
    },
  };
}

/**
 * @param {string} id
 * @param {Attempt} attempt
 */
function draw(id, attempt) {
  const { evidence, files, marks } = attempt;
  const doubts = (evidence?.doubts ?? []).map((doubt) => {
    return html(
      "li",
      {},
      html("strong", {}, nameOfMark(doubt.code)),
      " ",
      doubt.at && html("code", {}, doubt.at),
    );
  });
  const diffs = markedFirst(files, marks)
    .slice(0, FILES_SHOWN)
    .map((file) => {
      const own = marks.filter((mark) => mark.path === file.path);
      return fileDiff({ id, attempt: attempt.attempt, file, marks: own });
    });
  return [
    html(
      "div",
      { class: "facts" },
      html("h3", {}, `Attempt ${attempt.attempt}`),
      ...badges(attempt),
      attempt.kept && badge("kept"),
      html("span", {}, `${attempt.model} · ${dollars(attempt.cost_usd)}`),
    ),
    attempt.error && quiet(attempt.error),
    evidence && figures(evidence),
    doubts.length > 0 && html("ul", { class: "doubts" }, ...doubts),
    ...(evidence?.notes ?? []).map((note) => quiet(sentence(note))),
    quiet(files.length ? totalsOf(files) : "No changes"),
    ...diffs,
    files.length > FILES_SHOWN && quiet(`and ${counted(files.length - FILES_SHOWN, "more file")}`),
  ];
}
