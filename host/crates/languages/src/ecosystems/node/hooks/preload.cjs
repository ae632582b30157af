// Loaded by every Node process of a test run. It attaches to a test runner if one starts.
"use strict";

const { existsSync, realpathSync } = require("node:fs");
const Module = require("node:module");
const path = require("node:path");

const LINTERS = /\/node_modules\/(eslint|prettier|standard|xo|oxlint|stylelint|@biomejs\/biome)\//;

const reach = existsSync(path.join(__dirname, "..", "reach")) ? require("./reach.cjs") : undefined;

function mainScript() {
  try {
    return realpathSync(process.argv[1]);
  } catch {
    return "";
  }
}

/** @param {string} script */
function isLinter(script) {
  const checksTypes = /\/(vue-)?tsc(\.js)?$/.test(script) && process.argv.includes("--noEmit");
  return checksTypes || LINTERS.test(script);
}

function watchRequires() {
  const loader = /** @type {any} */ (Module);
  const load = loader._load;
  loader._load = function (/** @type {string} */ request, /** @type {unknown[]} */ ...rest) {
    const exported = load.call(this, request, ...rest);
    if (request === "jest-config") return require("./jest.cjs").withReporter(exported);
    if (request === "@jest/core") return require("./jest.cjs").withRounds(exported, rest[0]);
    if (/(^|\/)mocha(\.c?js)?$/.test(request)) {
      require("./mocha-events.cjs").attach(exported, reach?.setTestFile);
    }
    return exported;
  };
}

/** @param {boolean} narrowed */
function watchVitest(narrowed) {
  // Worker threads preload this file too, as does the thread that runs the loader.
  if (!require("node:worker_threads").isMainThread) return;
  if (narrowed) {
    const words = process.argv.filter((word) => !/^--coverage($|=|\.enabled)/.test(word));
    process.argv.splice(0, Infinity, ...words);
  }
  require("./vitest-loader.cjs").onVitestLoaded(require("./vitest.cjs").attach);
}

/**
 * A package manager puts the project's own programs first on PATH, and Bun may be one of them.
 * @param {string} run
 */
function keepBunsShimFirst(run) {
  const child = /** @type {any} */ (require("node:child_process").ChildProcess.prototype);
  const spawn = child.spawn;
  child.spawn = function (/** @type {{ envPairs: string[] }} */ options) {
    const shim = path.join(run, "shims", "bun");
    options.envPairs = options.envPairs.map((pair) => pair.replace(/^PATH=/, () => `PATH=${shim}:`));
    return spawn.call(this, options);
  };
}

function main() {
  reach?.install();
  if (process.env.GLM_CREW_NODE_TEST && process.env.NODE_TEST_CONTEXT) {
    // This is the process of one file under `node --test`.
    delete process.env.GLM_CREW_NODE_TEST;
    if (require("./session.cjs").selection?.has(mainScript()) === false) process.exit(0);
    reach?.setTestFile(mainScript(), false);
  }
  if (!process.env.GLM_CREW_TEST_RUN) return;

  const { run, selection } = require("./session.cjs");
  const script = mainScript();
  if (selection && isLinter(script)) process.exit(0);
  if (script.endsWith("/vitest/vitest.mjs")) {
    watchVitest(selection !== undefined);
    return;
  }
  if (/\/(playwright|@playwright\/test)\/cli\.js$/.test(script)) {
    require("./playwright.cjs").attach(process.argv.slice(2));
    return;
  }
  // The shim took itself off PATH, and a package manager's scripts need it again.
  process.env.PATH = `${path.join(run, "shims", "node")}:${process.env.PATH}`;
  const folders = [process.cwd(), process.env.GLM_CREW_ROOT ?? ""];
  if (folders.some((folder) => existsSync(path.join(folder, "node_modules/.bin/bun")))) keepBunsShimFirst(run);
  watchRequires();
}

main();
