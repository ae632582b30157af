// Marked code throws without the preloaded hook, so a child with an environment of its own gets it.
"use strict";

const childProcess = /** @type {any} */ (require("node:child_process"));
const { syncBuiltinESMExports } = require("node:module");
const path = require("node:path");

const PRELOAD = path.join(__dirname, "preload.cjs");

/** @param {string} [options] The value of `NODE_OPTIONS`. */
function withPreload(options = "") {
  return options.includes(PRELOAD) ? options : `--require "${PRELOAD}" ${options}`.trim();
}

/** @param {any} given An argument, which may be the options. */
function withEnvironment(given) {
  if (!given?.env) return given;
  return { ...given, env: { ...given.env, NODE_OPTIONS: withPreload(given.env.NODE_OPTIONS) } };
}

function keepPreloadInChildren() {
  // All asynchronous functions end up here.
  const { spawn } = childProcess.ChildProcess.prototype;
  childProcess.ChildProcess.prototype.spawn = function (/** @type {any} */ options) {
    const name = "NODE_OPTIONS=";
    /** @type {string[]} */
    const pairs = options.envPairs ?? [];
    const old = pairs.find((pair) => pair.startsWith(name));
    const others = pairs.filter((pair) => pair !== old);
    options.envPairs = [...others, name + withPreload(old?.slice(name.length))];
    return spawn.call(this, options);
  };
  for (const name of ["spawnSync", "execSync", "execFileSync"]) {
    const start = childProcess[name];
    childProcess[name] = (/** @type {unknown[]} */ ...given) =>
      start(...given.map(withEnvironment));
  }
  syncBuiltinESMExports();
}

module.exports = { keepPreloadInChildren };
