// Adds a reporter to Jest's settings once they are read, so that the project's own reporters stay.
"use strict";

const { createRequire } = require("node:module");
const { LeakCheck } = require("./jest-leaks.cjs");
const { Session, claim, failFast, hasRounds, selection } = require("./session.cjs");

/** @type {InstanceType<typeof Session> | undefined} */
let session;
/** @type {object | undefined} The settings of all rounds, which are read only once. */
let roundSettings;
/** @type {InstanceType<typeof LeakCheck> | undefined} */
let leaks;

class Reporter {
  onRunStart() {
    leaks?.remember();
  }

  /**
   * @param {unknown} _test
   * @param {any} result
   */
  onTestResult(_test, result) {
    const file = result.testFilePath;
    if (result.testExecError) session?.broken(file, result.failureMessage);
    for (const test of result.testResults) {
      const ran = test.status === "failed" || (test.status === "passed" && !test.failing);
      const titles = [...test.ancestorTitles, test.title];
      session?.test(file, titles, ran ? test.status : "skipped", test.failureMessages[0]);
    }
  }

  /**
   * @param {unknown} _contexts
   * @param {any} all
   */
  onRunComplete(_contexts, all) {
    session?.end(all.testResults.length >= all.numTotalTestSuites);
  }

  /**
   * @param {any} jestConfig The package `jest-config`.
   * @returns {object}
   */
  static withReporter(jestConfig) {
    /** @param {unknown[]} given */
    function readConfigs(...given) {
      if (roundSettings) return roundSettings;
      const read = jestConfig.readConfigs(...given);
      // Up to version 24, Jest reads them without a promise.
      return read.then ? read.then(adjust) : adjust(read);
    }
    return replacing(jestConfig, "readConfigs", readConfigs);
  }

  /**
   * @param {any} core The package `@jest/core`.
   * @param {any} parent The module that requires it.
   * @returns {object}
   */
  static withRounds(core, parent) {
    if (!hasRounds) return core;
    /** @param {unknown[]} given */
    async function runCLI(...given) {
      // By its path, so that it comes without the reporter.
      const fromCore = createRequire(createRequire(parent.filename).resolve("@jest/core"));
      const read = await fromCore(fromCore.resolve("jest-config")).readConfigs(...given);
      if (!canStayWarm(read) || !claim()) return core.runCLI(...given);

      roundSettings = forRounds(narrow(read));
      const { runRounds, sources } = require("./rounds.cjs");
      leaks = new LeakCheck(sources);
      return runRounds({
        test(roundSession) {
          session = roundSession;
          return core.runCLI(...given);
        },
        isClean: leaks.isClean.bind(leaks),
      });
    }
    return replacing(core, "runCLI", runCLI);
  }
}

/**
 * @param {any} exported What a package of Jest exports, which cannot be assigned to.
 * @param {string} name
 * @param {Function} replacement
 */
function replacing(exported, name, replacement) {
  return new Proxy({}, { get: (_, key) => (key === name ? replacement : exported[key]) });
}

/**
 * The modules of a global setup would last through all rounds.
 * @param {any} read
 */
function canStayWarm({ globalConfig, configs }) {
  if (globalConfig.listTests || globalConfig.watch || globalConfig.watchAll) return false;
  if (!("getActiveResourcesInfo" in process)) return false;
  return [globalConfig, ...configs].every((each) => !each.globalSetup && !each.globalTeardown);
}

/**
 * Workers would start anew in each round, and Jest bails by ending the process.
 * @param {any} read
 */
function forRounds(read) {
  const inBand = { maxWorkers: 1, runInBand: true, workerIdleMemoryLimit: undefined };
  const globalConfig = { ...read.globalConfig, ...inBand, bail: 0, reporters: [[__filename, {}]] };
  return { ...read, globalConfig };
}

/** @param {any} read */
function adjust(read) {
  if (read.globalConfig.listTests || !claim()) return read;
  session = new Session();
  const reporters = [...(read.globalConfig.reporters ?? [["default", {}]]), [__filename, {}]];
  const globalConfig = { ...read.globalConfig, reporters, bail: failFast ? 1 : 0 };
  return narrow({ ...read, globalConfig });
}

/** @param {any} read */
function narrow(read) {
  if (!selection) return read;
  const globalConfig = { ...read.globalConfig };
  globalConfig.collectCoverage = false;
  globalConfig.coverageThreshold = undefined;
  globalConfig.passWithNoTests = true;
  const files = [...selection].map((file) => file.replace(/[\\^$.*+?()[\]{}|]/g, "\\$&"));
  const others = `^(?!(?:${files.join("|")})$)`;
  const configs = read.configs.map((/** @type {any} */ config) => ({
    ...config,
    testPathIgnorePatterns: [...config.testPathIgnorePatterns, others],
  }));
  return { ...read, globalConfig, configs };
}

module.exports = Reporter;
