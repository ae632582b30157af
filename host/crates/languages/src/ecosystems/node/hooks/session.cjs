// One run of a test runner, written as the events that `events.rs` reads.
"use strict";

const { appendFileSync, existsSync, readFileSync } = require("node:fs");
const path = require("node:path");

const run = path.dirname(__dirname);
const failFast = existsSync(path.join(run, "fail-fast"));
/** Rounds need `/proc`, to find the processes that one has left. */
const hasRounds = existsSync(path.join(run, "rounds.json")) && existsSync("/proc/self/stat");

/** @returns {Set<string> | undefined} The files that the run is narrowed to. */
function readSelection() {
  const file = path.join(run, "selection");
  if (!existsSync(file)) return undefined;
  const lines = readFileSync(file, "utf8").split("\n").filter(Boolean);
  return new Set(lines.map((line) => line.split("\t")[0]));
}

/**
 * Takes the run for this process, so that runners which its tests start are left alone.
 * @returns {boolean} False if a test started this process.
 */
function claim() {
  if (!process.env.GLM_CREW_TEST_RUN) return false;
  delete process.env.GLM_CREW_TEST_RUN;
  return true;
}

/** @param {unknown} text */
function wellFormed(text) {
  return Buffer.from(String(text ?? "").slice(0, 2000)).toString();
}

class Session {
  /**
   * @param {number} [round] Its number, if this run is one of `rounds.json`.
   * @param {number} [seconds] Later events are dropped, since killing a round makes its tests fail.
   */
  constructor(round, seconds = Infinity) {
    this.deadline = process.uptime() + seconds;
    const unique = `${process.pid}-${process.hrtime.bigint()}`;
    const name = round === undefined ? `${unique}.events` : `round-${round}-${unique}.events`;
    this.file = path.join(run, "out", name);
    appendFileSync(this.file, "");
  }

  /**
   * @param {string} file
   * @param {string[]} titles Those of the suites around the test, then its own.
   * @param {string} outcome
   * @param {unknown} [message]
   */
  test(file, titles, outcome, message) {
    const name = wellFormed(titles.join(" > "));
    this.emit({ event: "test", file, name, outcome, message: wellFormed(message) });
  }

  /**
   * @param {string} file
   * @param {unknown} error
   */
  broken(file, error) {
    const text = String(error);
    // A name that a module does not export is a SyntaxError too, though both files are valid.
    const unparsed = /SyntaxError|Transform failed|Parse.?(Error|fail)|to parse|error.* TS\d+/i;
    const syntax = unparsed.test(text) && !/provide an export|Named export/.test(text);
    const cause = /^.*(Error\b|error.* TS\d+|Cannot find module)[^]*/m.exec(text)?.[0] ?? text;
    this.emit({ event: "broken", file, message: wellFormed(cause), syntax });
  }

  /** @param {boolean} complete Whether every test had its turn. */
  end(complete) {
    this.emit({ event: "end", complete });
  }

  isOverdue() {
    return process.uptime() >= this.deadline;
  }

  /** @param {object} event */
  emit(event) {
    if (this.isOverdue()) return;
    appendFileSync(this.file, `${JSON.stringify(event)}\n`);
  }
}

module.exports = { Session, claim, failFast, hasRounds, run, selection: readSelection() };
