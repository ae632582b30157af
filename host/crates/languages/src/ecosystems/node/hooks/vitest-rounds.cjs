// Keeps Vitest's main process and its transformed modules from round to round, but no worker.
"use strict";

/** The results of transforms that ran while no mutant was in place. */
const trusted = new WeakSet();

/** @param {any} vitest */
function projectsOf(vitest) {
  // Before version 0.30, Vitest is its own only project.
  return vitest.projects ?? [vitest];
}

/**
 * What a global setup or a browser holds would last through all rounds, and Vitest applies
 * `--changed` and `related` only to its first run.
 * @param {any} vitest
 */
function canStayWarm(vitest) {
  return [vitest, ...projectsOf(vitest)].every(
    ({ config: { browser, changed, globalSetup, related, watch } }) =>
      !(watch || changed || related || globalSetup?.length || browser?.enabled),
  );
}

/**
 * Makes the next run like the first.
 * @param {any} vitest
 */
async function reset(vitest) {
  await vitest.pool?.close?.();
  vitest.pool = undefined;
  vitest.state.filesMap.clear();
  vitest.state.idMap.clear();
}

/**
 * @param {any} vitest
 * @param {string} file
 * @param {boolean} wasMutant
 */
function forget(vitest, file, wasMutant) {
  vitest.invalidateFile?.(file);
  for (const project of projectsOf(vitest)) {
    const vite = project.vite ?? project.server;
    // Vite has environments from version 6.
    for (const { moduleGraph } of Object.values(vite.environments ?? { vite })) {
      moduleGraph.onFileChange(file);
      sortOut(moduleGraph, wasMutant);
    }
    // Up to version 3, there is a second cache in front of Vite's.
    const { fetchCache, fetchCaches } = project.vitenode ?? {};
    for (const cache of [fetchCache, ...Object.values(fetchCaches ?? {})]) cache?.clear();
  }
}

/**
 * A plugin may have copied from the mutant into any module that it transformed meanwhile.
 * @param {any} moduleGraph
 * @param {boolean} wasMutant
 */
function sortOut(moduleGraph, wasMutant) {
  for (const node of moduleGraph.idToModuleMap.values()) {
    // An importer of a changed file keeps its code in `invalidationState`, to be used again.
    const { transformResult, ssrTransformResult, invalidationState, ssrInvalidationState } = node;
    const held = [transformResult, ssrTransformResult, invalidationState, ssrInvalidationState];
    for (const result of held.filter((each) => each?.code !== undefined)) {
      if (!wasMutant) trusted.add(result);
      else if (!trusted.has(result)) moduleGraph.invalidateModule(node);
    }
  }
}

module.exports = { canStayWarm, forget, projectsOf, reset };
