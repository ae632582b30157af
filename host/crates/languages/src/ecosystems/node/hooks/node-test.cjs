// A reporter for `node --test`, which prints nothing.
"use strict";

const path = require("node:path");
const { Session, failFast } = require("./session.cjs");

/** @param {any} data */
function outcomeOf(data) {
  if (data.skip !== undefined || data.todo !== undefined || data.expectFailure) return "skipped";
  return data.details?.error ? "failed" : "passed";
}

/** @param {AsyncIterable<{type: string, data: any}>} events */
module.exports = async function* report(events) {
  const session = new Session();
  /** @type {string[]} Events come in the order of the tests' definitions. */
  const titles = [];
  /** @type {Map<string, string>} */
  const errorOutput = new Map();
  let complete = true;
  for await (const { type, data } of events) {
    const file = data?.file ? path.resolve(data.file.replace(/^file:\/\//, "")) : "";
    if (type === "test:stderr") {
      errorOutput.set(file, ((errorOutput.get(file) ?? "") + data.message).slice(-4000));
    }
    if (type === "test:start") titles.splice(data.nesting, Infinity, data.name);
    if (type !== "test:pass" && type !== "test:fail") continue;

    const outcome = outcomeOf(data);
    const error = data.details?.error;
    const message = error?.cause?.message ?? error?.message;
    if (data.nesting === 0 && path.resolve(data.name) === file) {
      // A file is reported only if it has no tests, or if its process failed outside of them.
      if (error) session.broken(file, errorOutput.get(file) ?? message);
      if (error?.signal) complete = false;
    } else if (data.details?.type !== "suite") {
      session.test(file, titles.slice(0, data.nesting + 1), outcome, message);
    } else if (outcome === "skipped") {
      session.test(file, titles.slice(0, data.nesting + 1), outcome);
    } else if (error && error.failureType !== "subtestsFailed") {
      session.broken(file, message);
    }
    if (failFast && outcome === "failed") process.exit(1);
  }
  session.end(complete);
  yield "";
};
