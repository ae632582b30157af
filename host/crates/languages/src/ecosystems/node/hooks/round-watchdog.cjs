// Ends the process if a round takes too long. It is a thread, since a test may block the main one.
"use strict";

const { writeFileSync } = require("node:fs");
const { Worker, parentPort, workerData } = require("node:worker_threads");
const { killAll } = require("./round-processes.cjs");

/** @typedef {{file: string, bytes: Uint8Array}} Original */

class Watchdog {
  constructor() {
    // Without the project's options, which may preload a compiler.
    this.thread = new Worker(__filename, { workerData: __filename, env: {}, execArgv: [] });
    this.thread.unref();
  }

  /**
   * @param {number} seconds
   * @param {Original | undefined} original What to put back before the end.
   */
  start(seconds, original) {
    this.thread.postMessage({ seconds, original });
  }

  stop() {
    this.thread.postMessage(undefined);
  }
}

/** @param {Original | undefined} original */
function giveUp(original) {
  try {
    if (original) writeFileSync(original.file, original.bytes);
  } finally {
    killAll();
    process.kill(process.pid, "SIGKILL");
  }
}

if (workerData === __filename) {
  /** @type {Parameters<typeof clearTimeout>[0]} */
  let timer;
  parentPort?.on("message", (round) => {
    clearTimeout(timer);
    if (round) timer = setTimeout(giveUp, round.seconds * 1000, round.original);
  });
}

module.exports = { Watchdog };
