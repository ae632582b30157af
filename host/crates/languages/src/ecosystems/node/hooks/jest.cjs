// Adds a reporter to Jest's settings once they are read, so that the project's own reporters stay.
"use strict";

const { Session, claim, failFast, selection } = require("./session.cjs");

/** @type {InstanceType<typeof Session> | undefined} */
let session;

class Reporter {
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
   * @param {any} jestConfig The package `jest-config`, whose exports cannot be assigned to.
   * @returns {object}
   */
  static withReporter(jestConfig) {
    /** @param {unknown[]} given */
    function readConfigs(...given) {
      const read = jestConfig.readConfigs(...given);
      // Up to version 24, Jest reads them without a promise.
      return read.then ? read.then(adjust) : adjust(read);
    }
    return new Proxy(
      {},
      { get: (_, name) => (name === "readConfigs" ? readConfigs : jestConfig[name]) },
    );
  }
}

/** @param {any} read */
function adjust(read) {
  if (read.globalConfig.listTests || !claim()) return read;
  session = new Session();
  const reporters = [...(read.globalConfig.reporters ?? [["default", {}]]), [__filename, {}]];
  const globalConfig = { ...read.globalConfig, reporters, bail: failFast ? 1 : 0 };
  if (!selection) return { ...read, globalConfig };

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
