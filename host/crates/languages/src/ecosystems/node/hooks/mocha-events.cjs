// Listens to Mocha's runner, beside whichever reporter the project has chosen.
"use strict";

const path = require("node:path");
const { Session, claim, failFast, selection } = require("./session.cjs");

const attached = new WeakSet();
/** @type {WeakMap<object, InstanceType<typeof Session>>} */
const sessions = new WeakMap();

/**
 * @param {any} exported What some module named `mocha` exports.
 * @param {(file: string, shared: boolean) => void} [setTestFile] Is told which file's tests run.
 */
function attach(exported, setTestFile) {
  const prototype = (exported?.Mocha ?? exported)?.prototype;
  if (!prototype?.loadFiles || attached.has(prototype)) return;
  attached.add(prototype);
  const { loadFilesAsync, run } = prototype;

  // Up to version 6, Mocha never calls this, and `run` loads the files.
  prototype.loadFilesAsync = async function (/** @type {unknown[]} */ ...given) {
    const session = sessionOf(this);
    let loading = "";
    this.suite.on("pre-require", (/** @type {unknown} */ _, /** @type {string} */ file) => {
      loading = file;
    });
    try {
      return await loadFilesAsync.apply(this, given);
    } catch (error) {
      session?.broken(loading, error);
      throw error;
    }
  };

  prototype.run = function (/** @type {unknown[]} */ ...given) {
    const session = sessionOf(this);
    if (session) setBail(this, this.suite);
    const runner = run.apply(this, given);
    if (session) listen(session, runner);
    if (session && setTestFile) followFiles(runner, (file) => setTestFile(file, true));
    return runner;
  };
}

/**
 * @param {any} runner
 * @param {(file: string) => void} enter
 */
function followFiles(runner, enter) {
  /** @type {any} */
  let test;
  runner.on("test", (/** @type {any} */ started) => {
    test = started;
    enter(test.file ?? "");
  });
  // A hook outside of any suite serves all files.
  runner.on("hook", (/** @type {any} */ hook) => enter(hook.parent.root ? "" : (hook.file ?? "")));
  runner.on("hook end", () => enter(test?.file ?? ""));
  runner.on("suite end", () => {
    test = undefined;
    enter("");
  });
}

/** @param {any} mocha */
function sessionOf(mocha) {
  if (claim()) {
    sessions.set(mocha, new Session());
    if (selection) {
      mocha.files = mocha.files.filter((/** @type {string} */ file) =>
        selection?.has(path.resolve(file)),
      );
      mocha.options.failZero = false;
    }
  }
  return sessions.get(mocha);
}

/**
 * @param {any} mocha
 * @param {any} suite
 */
function setBail(mocha, suite) {
  // A suite that asks for `bail` itself may have tests that cannot run after a failure.
  if (failFast || mocha.options.bail) suite.bail(failFast);
  for (const inner of suite.suites) setBail(mocha, inner);
}

/**
 * @param {InstanceType<typeof Session>} session
 * @param {any} runner
 */
function listen(session, runner) {
  /** @type {Map<any, [string, unknown]>} A test can fail after it has passed. */
  const results = new Map();
  let hookFailed = false;
  runner.on("pass", (/** @type {any} */ test) => results.set(test, ["passed", ""]));
  runner.on("pending", (/** @type {any} */ test) => results.set(test, ["skipped", ""]));
  runner.on("fail", (/** @type {any} */ test, /** @type {any} */ error) => {
    if (test.type === "test") {
      results.set(test, ["failed", error?.message]);
      return;
    }
    hookFailed = true;
    session.broken(test.file ?? test.parent?.file ?? "", `${test.title}: ${error?.message}`);
  });
  let ended = false;
  runner.on("end", () => {
    ended = true;
  });
  process.on("exit", () => {
    for (const [test, [outcome, message]] of results) {
      const titles = test.titlePath().filter(Boolean);
      session.test(test.file ?? "", titles, outcome, message);
    }
    session.end(ended && !hookFailed && results.size >= runner.total);
  });
}

module.exports = { attach };
