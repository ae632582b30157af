// Defines `process.glmCrewReach` in Bun. Its test files share their modules, so none is named.
"use strict";

// Taken now, since tests may mock it.
const { appendFileSync } = require("node:fs");

/** @type {Set<number>} */
const noted = new Set();

Reflect.set(process, "glmCrewReach", (/** @type {number} */ block) => {
  if (noted.has(block)) return;
  noted.add(block);
  appendFileSync(`${__dirname}/../out/all.reach`, `${block}\t\n`);
});
