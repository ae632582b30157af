// Defines `process.glmCrewReach`, which notes the test files that run a numbered block of code.
"use strict";

// Taken now, since tests may mock them.
const { openSync, writeSync } = require("node:fs");
const path = require("node:path");
const { threadId } = require("node:worker_threads");
const { keepPreloadInChildren } = require("./reach-children.cjs");

const name = `${process.pid}-${threadId}-${process.hrtime.bigint()}.reach`;
const report = path.join(path.dirname(__dirname), "out", name);
const JEST_STATE = Symbol.for("$$jest-matchers-object");

/** @type {Map<string, Set<number>>} The blocks that are noted for each test file. */
const noted = new Map();
/** The test file that runs, where the global object does not tell it. */
let running = "";
let sharesModules = false;
/** @type {unknown} The global object for which `blocks` is known to be the right set. */
let knownGlobal;
/** @type {Set<number>} */
let blocks = new Set();

/**
 * @param {number} block
 * @param {any} global That of the calling code, which differs from this file's in a sandbox.
 */
function reach(block, global) {
  if (global === knownGlobal && blocks.has(block)) return;
  const file = testFileOf(global);
  blocks = blocksOf(file);
  // Jest and Vitest may yet name the file.
  knownGlobal = file ? global : undefined;
  if (blocks.has(block)) return;
  note(block, file);
  if (file && sharesModules && isImporting()) note(block, "");
}

/** @param {string} file */
function blocksOf(file) {
  let found = noted.get(file);
  if (!found) noted.set(file, (found = new Set()));
  return found;
}

/**
 * @param {number} block
 * @param {string} file
 */
function note(block, file) {
  if (blocksOf(file).has(block)) return;
  blocksOf(file).add(block);
  append(`${block}\t${file}\n`);
}

/**
 * @param {any} global
 * @returns {string}
 */
function testFileOf(global) {
  const vitest = global.__vitest_worker__;
  if (!vitest) return running || (global[JEST_STATE]?.state?.testPath ?? "");
  const isolated = global !== globalThis || hasWorkerForEachFile(vitest.config);
  return (isolated && vitest.filepath) || "";
}

/** @param {any} config Vitest's, whose names for this have changed twice. */
function hasWorkerForEachFile(config) {
  return [config, config.poolOptions?.[config.pool] ?? {}].every(
    ({ isolate, threads, singleThread, singleFork }) =>
      isolate !== false && threads !== false && !singleThread && !singleFork,
  );
}

function isImporting() {
  const { stackTraceLimit } = Error;
  Error.stackTraceLimit = Infinity;
  const { stack } = new Error();
  Error.stackTraceLimit = stackTraceLimit;
  return /\(node:internal\/modules\/(cjs\/loader|esm\/module_job)/.test(String(stack));
}

/** @type {number | undefined} */
let descriptor;
let unwritten = "";

/** @param {string} lines */
function append(lines) {
  unwritten += lines;
  if (!unwritten) return;
  try {
    descriptor ??= openSync(report, "a");
    writeSync(descriptor, unwritten);
    unwritten = "";
  } catch {
    // `mock-fs` replaces what lies below `fs`, so the lines wait for the next try.
  }
}

/**
 * @param {string} file Empty between tests.
 * @param {boolean} shared Whether other test files use the same instances of modules.
 */
function setTestFile(file, shared) {
  running = file;
  sharesModules = shared;
  knownGlobal = undefined;
}

function install() {
  // Jest copies the properties of `process` into its sandbox.
  Reflect.set(process, "glmCrewReach", reach);
  process.on("exit", () => append(""));
  keepPreloadInChildren();
}

module.exports = { install, setTestFile };
