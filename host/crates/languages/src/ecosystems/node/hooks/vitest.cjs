// Hears what Vitest tells its reporters, and so leaves those as the project has chosen them.
"use strict";

const { Session, claim, failFast, hasRounds, selection } = require("./session.cjs");
const { canStayWarm, forget, projectsOf, reset } = require("./vitest-rounds.cjs");

/** @param {any} Vitest */
function attach(Vitest) {
  const { start, report } = Vitest.prototype;
  if (!start || !report) return;
  /** @type {Recorder | undefined} */
  let recorder;
  let inRounds = false;

  Vitest.prototype.start = function (/** @type {unknown[]} */ ...given) {
    if (process.argv[2] === "bench" || !claim()) return start.apply(this, given);
    inRounds = hasRounds && this.mode === "test" && canStayWarm(this);
    adjust(this, inRounds);
    /** @param {InstanceType<typeof Session>} session */
    const test = (session) => {
      recorder = new Recorder(this, session);
      return start.apply(this, given);
    };
    if (!inRounds) return test(new Session());
    return require("./rounds.cjs").runRounds({
      test: (session) => test(session).then(() => reset(this), ignoreNoFiles),
      forget: (file, wasMutant) => forget(this, file, wasMutant),
    });
  };

  Vitest.prototype.report = function (/** @type {unknown[]} */ ...given) {
    if (recorder?.vitest === this) recorder?.hear(given[0]);
    // Nobody reads what rounds print, and a failure is slow to print.
    return inRounds ? Promise.resolve() : report.apply(this, given);
  };
}

/** @param {any} error */
function ignoreNoFiles(error) {
  if (error?.code !== "VITEST_FILES_NOT_FOUND") throw error;
}

/**
 * @param {any} vitest
 * @param {boolean} inRounds
 */
function adjust(vitest, inRounds) {
  const projects = projectsOf(vitest);
  for (const { config } of [vitest, ...projects]) {
    config.bail = failFast ? 1 : 0;
    if (selection) {
      config.passWithNoTests = true;
      config.coverage.enabled = false;
    }
  }
  if (selection) for (const project of projects) narrow(project, !inRounds);
}

/**
 * @param {any} project
 * @param {boolean} withTypeTests Vitest starts its type checker only if one of them is left.
 */
function narrow(project, withTypeTests) {
  const glob = project.globTestFiles?.bind(project);
  if (!glob) return;
  const keep = (/** @type {string[]} */ files) => files.filter((file) => selection?.has(file));
  project.globTestFiles = async (/** @type {unknown[]} */ ...given) => {
    const found = await glob(...given);
    if (Array.isArray(found)) return keep(found);
    if (!found.testFiles) return found;
    const typecheckTestFiles = withTypeTests ? keep(found.typecheckTestFiles ?? []) : [];
    return { ...found, testFiles: keep(found.testFiles), typecheckTestFiles };
  };
}

class Recorder {
  /**
   * @param {any} vitest
   * @param {InstanceType<typeof Session>} session
   */
  constructor(vitest, session) {
    this.vitest = vitest;
    this.session = session;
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
