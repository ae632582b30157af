// Attaches to Playwright's test runner, which loads this file again as a further reporter.
"use strict";

const { Session, claim, failFast, selection } = require("./session.cjs");

const OUTCOMES = { expected: "passed", flaky: "passed", unexpected: "failed", skipped: "skipped" };

class Reporter {
  session = new Session();
  /** @type {any} */
  suite;

  printsToStdio() {
    return false;
  }

  /**
   * @param {unknown} _config
   * @param {any} suite
   */
  onBegin(_config, suite) {
    this.suite = suite;
    // What the tests start is left alone.
    delete process.env.PW_TEST_REPORTER;
  }

  /** @param {any} error One outside of any test. */
  onError(error) {
    const text = String(error.message ?? error.value);
    if (!/No tests found|Testing stopped early/.test(text)) {
      this.session.broken(error.location?.file ?? "playwright", text);
    }
  }

  /** @param {{status: string}} result */
  onEnd(result) {
    let complete = result.status === "passed" || result.status === "failed";
    for (const test of this.suite?.allTests() ?? []) {
      const outcome = OUTCOMES[/** @type {keyof OUTCOMES} */ (test.outcome())];
      if (outcome === "skipped" && test.expectedStatus !== "skipped") {
        complete = false;
        continue;
      }
      // The path is the root, the project, the file, and then the titles.
      const [, project, , ...titles] = test.titlePath();
      const isExpectedFailure = outcome === "passed" && test.expectedStatus === "failed";
      this.session.test(
        fileOf(test),
        [project, ...titles].filter(Boolean),
        isExpectedFailure ? "skipped" : outcome,
        test.results.at(-1)?.error?.message,
      );
    }
    this.session.end(complete);
  }

  /** @param {string[]} words The arguments, from `test` on. */
  static attach(words) {
    if (words[0] !== "test" || !claim()) return;
    process.env.PW_TEST_REPORTER = __filename;
    const more = failFast ? ["--max-failures=1", "--retries=0"] : [];
    // Playwright runs each file that any filter fits, so the command's own would still all run.
    const hasFilter = words.some((word, index) => index > 0 && !isOptionOrValue(word, words[index - 1]));
    if (selection && !hasFilter) {
      const patterns = [...selection].map((file) => `${file.replace(/[^\w/]/g, "\\$&")}$`);
      more.push("^no-such-file$", ...patterns, "--pass-with-no-tests");
    }
    process.argv.splice(3, 0, ...more);
  }
}

/**
 * @param {string} word
 * @param {string} previous
 */
function isOptionOrValue(word, previous) {
  return word.startsWith("-") || /^(-[cgj]|--(config|grep|project|reporter|workers))$/.test(previous);
}

/**
 * A test's own place may be in a helper that defines it.
 * @param {any} test
 */
function fileOf(test) {
  let suite = test.parent;
  while (suite.parent?.location) suite = suite.parent;
  return suite.location.file;
}

module.exports = Reporter;
