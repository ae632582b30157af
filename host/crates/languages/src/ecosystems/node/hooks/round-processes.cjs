// Finds the processes that this one has started, directly or not.
"use strict";

const { readFileSync, readdirSync } = require("node:fs");

const MARK = "GLM_CREW_ROUNDS";

/** A process that has lost its parent is known only by this variable. */
function markNew() {
  process.env[MARK] = String(process.pid);
}

/** @param {string} file */
function readOrEmpty(file) {
  try {
    return readFileSync(file, "latin1");
  } catch {
    return "";
  }
}

/** @returns {{pid: number, name: string}[]} */
function list() {
  const living = readdirSync("/proc").flatMap((entry) => {
    if (!/^\d/.test(entry)) return [];
    const stat = /\((.*)\) [^Z] (\d+) /s.exec(readOrEmpty(`/proc/${entry}/stat`));
    return stat ? [{ pid: Number(entry), name: stat[1], parent: Number(stat[2]) }] : [];
  });
  const mark = `${MARK}=${process.pid}\0`;
  const own = new Set(
    living.filter(
      ({ pid, parent }) =>
        parent === process.pid || readOrEmpty(`/proc/${pid}/environ`).includes(mark),
    ),
  );
  for (const { pid } of own) {
    for (const other of living) if (other.parent === pid) own.add(other);
  }
  return [...own];
}

/** esbuild stays as a service of whoever transforms code with it. */
function hasStrays() {
  return list().some(({ name }) => name !== "esbuild");
}

function killAll() {
  for (const { pid } of list()) {
    try {
      process.kill(pid, "SIGKILL");
    } catch {
      // It has ended by itself.
    }
  }
}

module.exports = { hasStrays, killAll, markNew };
