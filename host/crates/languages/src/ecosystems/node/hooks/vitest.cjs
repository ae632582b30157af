// Hears what Vitest tells its reporters, and so leaves those as the project has chosen them.
"use strict";

const { Session, claim, failFast, selection } = require("./session.cjs");

/** @param {any} Vitest */
function attach(Vitest) {
  const { start, report } = Vitest.prototype;
  if (!start || !report) return;
  /** @type {Recorder | undefined} */
  let recorder;

  Vitest.prototype.start = function (/** @type {unknown[]} */ ...given) {
    if (process.argv[2] !== "bench" && claim()) {
      recorder = new Recorder(this);
      adjust(this);
    }
    return start.apply(this, given);
  };

  Vitest.prototype.report = function (/** @type {unknown[]} */ ...given) {
    if (recorder?.vitest === this) recorder?.hear(given[0]);
    return report.apply(this, given);
  };
}

/** @param {any} vitest */
function adjust(vitest) {
  // Before version 0.30, Vitest is its own only project.
  const projects = vitest.projects ?? [vitest];
  for (const { config } of [vitest, ...projects]) {
    config.bail = failFast ? 1 : 0;
    if (selection) {
      config.passWithNoTests = true;
      config.coverage.enabled = false;
    }
  }
  if (selection) projects.forEach(narrow);
}

/** @param {any} project */
function narrow(project) {
  const glob = project.globTestFiles?.bind(project);
  if (!glob) return;
  const keep = (/** @type {string[]} */ files) => files.filter((file) => selection?.has(file));
  project.globTestFiles = async (/** @type {unknown[]} */ ...given) => {
    const found = await glob(...given);
    if (Array.isArray(found)) return keep(found);
    if (!found.testFiles) return found;
    const typecheckTestFiles = keep(found.typecheckTestFiles ?? []);
    return { ...found, testFiles: keep(found.testFiles), typecheckTestFiles };
  };
}

class Recorder {
  /** @param {any} vitest */
  constructor(vitest) {
    this.vitest = vitest;
    this.session = new Session();
    this.ended = false;
  }

  /** @param {unknown} event */
  hear(event) {
    // Vitest has the first up to version 3, and the second from version 3.
    if (event === "onFinished" || event === "onTestRunEnd") this.end();
  }

  end() {
    if (this.ended) return;
    this.ended = true;
    for (const file of this.vitest.state.getFiles()) {
      const error = file.result?.errors?.[0];
      if (error) this.session.broken(file.filepath, `${error.name}: ${error.message}`);
      const project = file.projectName ? [`[${file.projectName}]`] : [];
      this.record(file.filepath, project, file.tasks, undefined);
    }
    const unhandled = this.vitest.state.getUnhandledErrors();
    for (const error of unhandled) {
      this.session.broken(error.VITEST_TEST_PATH ?? "", `Unhandled: ${error.message}`);
    }
    this.session.end(!this.vitest.isCancelling && unhandled.length === 0);
  }

  /**
   * @param {string} file
   * @param {string[]} titles
   * @param {any[]} tasks
   * @param {any} suiteError The failure of a hook of a suite around them.
   */
  record(file, titles, tasks, suiteError) {
    for (const task of tasks) {
      const path = [...titles, task.name];
      const error = task.result?.errors?.[0] ?? suiteError;
      const state = task.result?.state;
      if (task.tasks) {
        this.record(file, path, task.tasks, error);
      } else if (state === "fail" || suiteError) {
        this.session.test(file, path, "failed", error?.message);
      } else if (state === "pass") {
        this.session.test(file, path, task.fails ? "skipped" : "passed");
      } else if (!this.vitest.isCancelling) {
        this.session.test(file, path, "skipped");
      }
    }
  }
}

module.exports = { attach };
