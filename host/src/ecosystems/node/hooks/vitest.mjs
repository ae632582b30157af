// A reporter for Vitest. Naming it on the command line displaces the project's reporters, so it
// puts those back.
import { realpathSync } from "node:fs";
import { createRequire } from "node:module";
import { pathToFileURL } from "node:url";

/** @type {typeof import("./session.cjs")} */
const { Session, failFast, selection } = createRequire(import.meta.url)("./session.cjs");

export default class Reporter {
  session = new Session();
  ended = false;
  /** @type {any} */
  vitest;

  /** @param {any} vitest */
  async onInit(vitest) {
    this.vitest = vitest;
    for (const owner of [vitest, ...vitest.projects]) owner.config.bail = failFast ? 1 : 0;
    if (selection) {
      vitest.config.passWithNoTests = true;
      for (const project of vitest.projects) narrow(project);
    }
    const named = process.argv.filter((word) => /^--reporters?($|=)/.test(word));
    if (named.length > 1) return;
    for (const reporter of await configuredReporters(vitest)) {
      vitest.reporters.push(reporter);
      await reporter.onInit?.(vitest);
    }
  }

  // Vitest calls this one up to version 3, and the next one from version 3.
  onFinished() {
    this.onTestRunEnd();
  }

  onTestRunEnd() {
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

/** @param {any} project */
function narrow(project) {
  const glob = project.globTestFiles?.bind(project);
  if (!glob) return;
  const keep = (/** @type {string[]} */ files) => files.filter((file) => selection?.has(file));
  project.globTestFiles = async (/** @type {unknown[]} */ ...given) => {
    const found = await glob(...given);
    if (Array.isArray(found)) return keep(found);
    const typecheckTestFiles = keep(found.typecheckTestFiles ?? []);
    return { ...found, testFiles: keep(found.testFiles), typecheckTestFiles };
  };
}

/** @param {any} vitest */
async function configuredReporters(vitest) {
  const configured = [(vitest.vite ?? vitest.server).config.test?.reporters ?? []].flat();
  const builtIn = await builtInReporters();
  const reporters = [];
  for (const entry of configured.length > 0 ? configured : ["default"]) {
    const [name, options = {}] = [entry].flat();
    if (typeof name !== "string") {
      reporters.push(name);
      continue;
    }
    const Class = builtIn[name] ?? (await importReporter(vitest, name));
    reporters.push(new Class(options));
  }
  return reporters;
}

async function builtInReporters() {
  const { resolve } = createRequire(realpathSync(process.argv[1]));
  const folder = pathToFileURL(resolve("vitest/package.json"));
  const { ReportersMap } = await import(new URL("dist/node.js", folder).href);
  return ReportersMap ?? (await import(new URL("dist/reporters.js", folder).href)).ReportersMap;
}

/**
 * @param {any} vitest
 * @param {string} name
 */
async function importReporter(vitest, name) {
  const id = name === "html" ? "@vitest/ui/reporter" : name;
  const loaded = await (vitest.import ? vitest.import(id) : vitest.runner.executeId(id));
  return loaded.default;
}
