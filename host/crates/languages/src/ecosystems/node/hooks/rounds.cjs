// Runs the tests once for each round of `rounds.json`, in a runner that has started only once.
"use strict";

const { existsSync, readFileSync, realpathSync, rmSync, utimesSync, writeFileSync } =
  require("node:fs");
const path = require("node:path");
const { setTimeout: sleep } = require("node:timers/promises");
const processes = require("./round-processes.cjs");
const { Watchdog } = require("./round-watchdog.cjs");
const { Session, run } = require("./session.cjs");

/**
 * @typedef {object} WarmRunner
 * @property {(session: InstanceType<typeof Session>) => Promise<unknown>} test Runs the tests once.
 * @property {(file: string, wasMutant: boolean) => void} [forget] Is told that a file has changed.
 * @property {() => boolean} [isClean] False if the tests left something that later ones would see.
 */

const LOCK = path.join(run, "rounds.lock");
const SETTLING_MS = 500;
const POLL_MS = 10;

/** @type {{seconds: number, rounds: {path?: string, content?: string}[]}} */
const { seconds, rounds } = JSON.parse(readFileSync(path.join(run, "rounds.json"), "utf8"));
/** @param {string} file */
const inProject = (file) => realpathSync(path.join(process.env.GLM_CREW_ROOT ?? "/", file));
/** The files that rounds change, by the paths under which runners cache them. */
const sources = rounds.flatMap((round) => (round.path ? inProject(round.path) : []));

/**
 * Ends the process after the last round, or after one that could have an effect on the next.
 * @param {WarmRunner} runner
 * @returns {Promise<never>}
 */
async function runRounds(runner) {
  await takeTurn();
  processes.markNew();
  const watchdog = new Watchdog();
  /** @type {{file: string, bytes: Buffer} | undefined} */
  let original;
  // A test may end the process.
  process.on("exit", () => {
    processes.killAll();
    if (original) write(original.file, original.bytes);
    rmSync(LOCK, { force: true });
  });

  for (const [index, round] of rounds.entries()) {
    if (round.path && round.content) {
      const file = inProject(round.path);
      original = { file, bytes: readFileSync(file) };
      write(file, readFileSync(round.content));
      runner.forget?.(file, false);
    }
    const session = new Session(index, seconds);
    watchdog.start(seconds, original);
    await runner.test(session);
    if (!(await settles(runner)) || session.isOverdue()) break;
    watchdog.stop();
    if (original) {
      write(original.file, original.bytes);
      runner.forget?.(original.file, true);
      original = undefined;
    }
  }
  process.exit(0);
}

/** Runners that one command starts side by side would see each other's mutants. */
async function takeTurn() {
  for (;;) {
    try {
      writeFileSync(LOCK, String(process.pid), { flag: "wx" });
      return;
    } catch (error) {
      if (/** @type {any} */ (error).code !== "EEXIST") throw error;
    }
    // One that was killed may have left its mutant in place.
    if (holderIsDead()) process.exit(1);
    await sleep(POLL_MS);
  }
}

function holderIsDead() {
  try {
    return !existsSync(`/proc/${readFileSync(LOCK, "utf8")}`) && existsSync(LOCK);
  } catch {
    return false;
  }
}

let lastStamp = 0;

/**
 * Gives each content a time stamp of its own, by which Jest and others tell that it is new.
 * @param {string} file
 * @param {Buffer} bytes
 */
function write(file, bytes) {
  writeFileSync(file, bytes);
  // Two milliseconds, since one can be lost in rounding.
  lastStamp = Math.max(Date.now(), lastStamp) + 2;
  utimesSync(file, new Date(lastStamp), new Date(lastStamp));
}

/**
 * @param {WarmRunner} runner
 * @returns {Promise<boolean>} Whether all that the round started has come to its end in time.
 */
async function settles(runner) {
  for (let waited = 0; waited < SETTLING_MS; waited += POLL_MS) {
    await sleep(POLL_MS);
    if (runner.isClean?.() !== false && !processes.hasStrays()) return true;
  }
  return false;
}

module.exports = { runRounds, sources };
