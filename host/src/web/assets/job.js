// One job: what it was asked, what came of it, and what can be done with it.

import { actionBar } from "./actions.js";
import { attemptsPart } from "./attempts.js";
import { changesPart } from "./changes.js";
import { folded, html, redraw, section } from "./dom.js";
import { evidenceOf } from "./evidence.js";
import { planPart } from "./plan.js";
import { get } from "./server.js";
import { transcriptPart } from "./transcript.js";
import { badge, badges, costOf, counted, folderName, jobLink, moment } from "./words.js";

/**
 * @param {string} id
 * @param {() => void} askForRefresh
 * @returns {View}
 */
export function jobView(id, askForRefresh) {
  const title = html("h1", { tabindex: -1 });
  const facts = html("div", { class: "facts" });
  const state = html("div");
  const account = html("div");
  const evidence = html("div");
  const changes = changesPart(id, () => actions.showChoice());
  const actions = actionBar(id, changes.chosen, askForRefresh);
  const attempts = attemptsPart(id);
  const plan = planPart();
  const transcript = transcriptPart(id, askForRefresh);
  const element = html(
    "div",
    {},
    html("header", { class: "title" }, title, facts),
    state,
    actions.element,
    plan.element,
    evidence,
    changes.element,
    account,
    attempts.element,
    transcript.element,
  );

  async function refresh() {
    /** @type {Job} */
    const job = await get(`jobs/${id}`);
    if (!element.isConnected) return;
    const { details, ...row } = job;
    document.title = `${job.id} · ${job.subject} · glm-crew`;
    redraw(title, job.subject, () => [job.subject]);
    redraw(facts, [row, details.partly_applied, details.follow_ups], () => factsOf(job));
    redraw(state, [row, details.warnings], () => stateOf(job));
    redraw(account, [details.task, details.account], () => accountOf(job));
    redraw(evidence, [details.evidence, details.verify, details.marks], () => [
      evidenceOf(details, changes.reveal),
    ]);
    plan.update(job);
    changes.update(job);
    actions.update(job);
    attempts.update(job);
    // A long transcript must not hold up the rest.
    transcript.update(job);
  }

  return { element, refresh };
}

/** @param {Job} job */
function factsOf(job) {
  const { partly_applied, continues, verifies, follow_ups, plan, tokens } = job.details;
  const words = [job.id, folderName(job.project), job.doer, job.model];
  if (tokens) words.push(`${counted(tokens, "token")}, ${costOf(job)}`);
  return [
    ...badges(job),
    job.applied && badge("applied", partly_applied ? "partly applied" : "applied"),
    html("span", {}, `${words.filter(Boolean).join(" · ")} · `, moment(job.created_at)),
    plan && html("span", {}, "A step of ", jobLink(plan)),
    continues && html("span", {}, "Follows up on ", jobLink(continues)),
    verifies && html("span", {}, "Verifies ", jobLink(verifies)),
    ...follow_ups.map((later) => html("span", {}, "Followed up by ", jobLink(later))),
  ];
}

/** @param {Job} job */
function stateOf(job) {
  const isUnderWay = job.status === "running" || job.status === "queued";
  const tone = job.status === "cancelled" ? "plain" : "bad";
  return [
    isUnderWay && html("p", { class: "notice info" }, job.progress || "Starting…"),
    job.question && html("p", { class: "notice warn question" }, job.question),
    job.error && html("p", { class: `notice ${tone}` }, job.error),
    ...job.details.warnings.map((warning) => html("p", { class: "notice warn" }, warning)),
  ];
}

/** @param {Job} job */
function accountOf({ subject, details }) {
  /**
   * @param {string} heading
   * @param {string} text
   */
  const part = (heading, text) =>
    section(heading, html("div", { class: "card padded" }, folded(text, "prose", 16)));
  const kind = details.evidence ? "What the worker says" : "Answer";
  return [
    details.task.trim() !== subject && part("The whole task", details.task),
    details.account && part(details.steps.length > 0 ? "Summary" : kind, details.account),
  ];
}
