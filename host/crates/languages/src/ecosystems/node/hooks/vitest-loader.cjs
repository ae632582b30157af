// Gets hold of the class `Vitest`, which no version exports, as Node loads the module that has it.
// A reporter named on the command line would displace the project's own, and go through Vite.
"use strict";

const { pathToFileURL } = require("node:url");

const DEFINITION = /^(class Vitest |var Vitest = class )/m;
const CALLBACK = "glm-crew.vitest";

/** @param {(Vitest: any) => void} callback It is never called for a Vitest that is built otherwise. */
function onVitestLoaded(callback) {
  const loader = /** @type {any} */ (require("node:module"));
  const hooks = loader.registerHooks?.({ load: loadNow });
  if (!hooks) loader.register?.(pathToFileURL(__filename));
  Reflect.set(globalThis, Symbol.for(CALLBACK), (/** @type {any} */ Vitest) => {
    hooks?.deregister?.();
    callback(Vitest);
  });
}

/**
 * The hook for `module.registerHooks`.
 * @param {string} url
 * @param {object} context
 * @param {Function} next
 */
function loadNow(url, context, next) {
  return withCallback(url, next(url, context));
}

/**
 * The hook for `module.register`, which is all that there is before Node 22.15.
 * @param {string} url
 * @param {object} context
 * @param {Function} next
 */
async function load(url, context, next) {
  return withCallback(url, await next(url, context));
}

/**
 * @param {string} url
 * @param {any} loaded
 */
function withCallback(url, loaded) {
  if (!url.includes("/vitest/dist/") || loaded.format !== "module") return loaded;
  const source = Buffer.from(loaded.source).toString();
  if (!DEFINITION.test(source)) return loaded;
  return { ...loaded, source: `${source}\nglobalThis[Symbol.for("${CALLBACK}")]?.(Vitest);\n` };
}

module.exports = { load, onVitestLoaded };
