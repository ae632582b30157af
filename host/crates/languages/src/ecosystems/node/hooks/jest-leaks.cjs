// Notices what tests have left outside of Jest's sandbox, in the process that they share.
"use strict";

const { getHeapStatistics } = require("node:v8");

/** Jest hands tests Node's own modules. These are the ones that tests tend to patch. */
const SHARED_MODULES =
  "buffer child_process crypto dns events fs fs/promises http https net os path perf_hooks " +
  "readline stream timers timers/promises tls url util worker_threads zlib";

class LeakCheck {
  /** @param {string[]} sources The files that rounds change. */
  constructor(sources) {
    this.sources = sources;
    const modules = SHARED_MODULES.split(" ").map((name) => require(`node:${name}`));
    // Some exports are getters until they are first read.
    modules.forEach((exported) => Object.values(exported));
    this.shared = [...modules, process.stdin, process.stdout, process.stderr];
    this.handles = openHandles();
    this.before = this.state();
  }

  /** Is called just before the tests, since Jest 24 patches `fs` in each run. */
  remember() {
    this.before = this.state();
  }

  isClean() {
    const heap = getHeapStatistics();
    const now = this.state();
    return (
      heap.used_heap_size < heap.heap_size_limit / 2 &&
      openHandles() <= this.handles &&
      // A transformer or an environment that loads a mutant keeps it for good.
      !this.sources.some((file) => file in require.cache) &&
      now.length === this.before.length &&
      now.every((value, index) => Object.is(value, this.before[index]))
    );
  }

  state() {
    const values = this.shared.flatMap(valuesOf);
    const prototypes = values.flatMap((value) => value?.prototype ?? []);
    return [process.cwd(), ...values, ...prototypes.flatMap(valuesOf)];
  }
}

/**
 * @param {object} object
 * @returns {any[]} Its public properties. A getter stands for itself, and is not called.
 */
function valuesOf(object) {
  return Object.entries(Object.getOwnPropertyDescriptors(object))
    .filter(([name]) => !name.startsWith("_"))
    .map(([, { value, get }]) => get ?? value);
}

/** Counts the timers, sockets and requests that could still call into a finished test. */
function openHandles() {
  return process.getActiveResourcesInfo().length;
}

module.exports = { LeakCheck };
