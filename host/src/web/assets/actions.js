// The buttons and forms that act on a job. What was typed is kept until it has been accepted.

import { html, problem, redraw } from "./dom.js";
import { post } from "./server.js";
import { counted } from "./words.js";

/**
 * An action with `asks` opens a form first.
 * @type {Record<ActionName, { label: string, asks?: string, submit?: string }>}
 */
const ACTIONS = {
  answer: { label: "Answer", asks: "Your answer", submit: "Send the answer" },
  tell: { label: "Tell…", asks: "A message for the worker", submit: "Send the message" },
  apply: { label: "Apply" },
  undo: { label: "Undo" },
  branch: { label: "Make a branch…", asks: "The branch's name", submit: "Commit to the branch" },
  verify: { label: "Verify again" },
  follow_up: { label: "Follow up…", asks: "What to do next", submit: "Start the follow-up" },
  resume: { label: "Resume" },
  set_aside: { label: "Set aside" },
  cancel: { label: "Cancel the job" },
};
/** These are about the chosen files alone, if there are any. */
const ON_FILES = ["apply", "undo", "branch"];

/**
 * @param {string} id
 * @param {Set<string>} chosen
 * @param {() => void} askForRefresh
 */
export function actionBar(id, chosen, askForRefresh) {
  const buttons = html("div", { class: "buttons" });
  const formPlace = html("div");
  const outcome = html("div", { role: "status", tabindex: -1 });
  const element = html("div", { class: "actions" }, formPlace, buttons, outcome);
  /** @type {Job | undefined} */
  let job;
  /** @type {ActionName | undefined} */
  let openForm;
  let isBusy = false;

  /**
   * The forms for the worker share their text, since a job may end or ask while it is typed.
   * @param {ActionName} name
   */
  const draftKey = (name) => `${id} ${name === "branch" ? name : "message"}`;
  /** Under this key is the question that was shown when that text was begun. */
  const questionKey = `${id} question`;
  const noteQuestion = () => sessionStorage.setItem(questionKey, job?.question ?? "");

  /** The form on offer whose text has not been sent yet, if there is one. */
  function formForDraft() {
    const offered = job?.details.actions ?? [];
    return offered.find((name) => ACTIONS[name].asks && sessionStorage.getItem(draftKey(name)));
  }

  function draw() {
    const offered = job?.details.actions ?? [];
    const isAsked = offered.includes("answer");
    // The job has moved on, and the text goes to the form that takes it now.
    if (openForm && !offered.includes(openForm)) openForm = formForDraft();
    if (isAsked && !openForm) openForm = "answer";
    redraw(formPlace, openForm ?? null, () => [openForm && form(openForm)]);
    const shown = offered.filter((name) => name !== "answer" || openForm !== "answer");
    const isTrusted = job?.grade === "strong";
    redraw(buttons, [shown, chosen.size, isTrusted], () =>
      shown.map((name) => button(name, name === "apply" && isTrusted)),
    );
  }

  /**
   * @param {ActionName} name
   * @param {boolean} isPrimary
   */
  function button(name, isPrimary) {
    let { label } = ACTIONS[name];
    if (chosen.size && ON_FILES.includes(name)) {
      label = name === "branch" ? "Make a branch of" : label;
      label += ` ${counted(chosen.size, "file")}${name === "branch" ? "…" : ""}`;
    }
    const click = () => (ACTIONS[name].asks ? open(name) : act(name, ""));
    return html("button", { class: isPrimary && "primary", "data-key": name, click }, label);
  }

  /** @param {ActionName | undefined} name */
  function open(name) {
    const opener = openForm;
    openForm = name;
    draw();
    const next = name
      ? formPlace.querySelector(".field")
      : buttons.querySelector(`[data-key=${opener}]`);
    if (next instanceof HTMLElement) next.focus();
  }

  /** @param {ActionName} name */
  function form(name) {
    const attributes = { class: "field", id: "field", "data-key": "field", required: true };
    const field =
      name === "branch" ? html("input", attributes) : html("textarea", { ...attributes, rows: 3 });
    field.value = sessionStorage.getItem(draftKey(name)) ?? "";
    field.addEventListener("input", () => {
      if (name !== "branch" && !sessionStorage.getItem(draftKey(name))) noteQuestion();
      sessionStorage.setItem(draftKey(name), field.value);
    });
    const close = html("button", { type: "button", click: () => open(undefined) }, "Close");
    const made = html(
      "form",
      { class: "card padded" },
      html("label", { for: "field" }, ACTIONS[name].asks),
      field,
      html(
        "div",
        { class: "buttons" },
        html("button", { class: "primary" }, ACTIONS[name].submit),
        (name !== "answer" || !job?.question) && close,
      ),
    );
    made.addEventListener("submit", (event) => {
      event.preventDefault();
      act(name, field.value);
    });
    made.addEventListener("keydown", (event) => {
      if (event.key === "Enter" && (event.ctrlKey || event.metaKey)) made.requestSubmit();
      if (event.key === "Escape") open(undefined);
    });
    return made;
  }

  /**
   * @param {ActionName} action
   * @param {string} text
   */
  async function act(action, text) {
    if (isBusy) return;
    isBusy = true;
    element.ariaBusy = "true";
    outcome.replaceChildren(html("p", { class: "notice plain" }, "Working…"));
    const files = ON_FILES.includes(action) ? [...chosen] : [];
    const question = sessionStorage.getItem(questionKey) || null;
    try {
      const reply = await post(`jobs/${id}`, { action, text, files, question });
      if (ACTIONS[action].asks) sessionStorage.removeItem(draftKey(action));
      if (openForm === action) openForm = undefined;
      outcome.replaceChildren(...report(action, reply));
      // The button that had the keyboard may be about to go.
      outcome.focus({ preventScroll: true });
      if (action === "follow_up" || action === "verify") location.hash = `#/jobs/${reply.job_id}`;
      if (action === "answer" && job) job.details.actions = [];
    } catch (error) {
      outcome.replaceChildren(problem(error));
      // The person has been told that the question is another, and may now answer that.
      if (String(error).includes("CONFLICT")) noteQuestion();
    }
    isBusy = false;
    element.ariaBusy = null;
    draw();
    askForRefresh();
  }

  return {
    element,
    showChoice: draw,
    /** @param {Job} current */
    update(current) {
      const earlier = job;
      job = current;
      if (!earlier) openForm = formForDraft();
      // What was said of a running job is out of date once it has ended.
      if (earlier?.status === "running" && current.status === "done") {
        outcome.querySelector(".good")?.remove();
      }
      draw();
    },
  };
}

/**
 * @param {ActionName} action
 * @param {ActionReply} reply
 */
function report(action, reply) {
  const files = counted((reply.files?.length ?? 0) + (reply.more_files ?? 0), "file");
  const proof = reply.verified ? "The project is now as it was tested." : "This mix is untested.";
  /** @type {Record<ActionName, Child[]>} */
  const words = {
    answer: ["The worker has your answer, and goes on."],
    tell: ["The worker hears that before its next request."],
    apply: [`Applied ${files}. ${proof}`],
    undo: [`Took the change out of ${files}.`],
    branch: [`Committed ${files} to ${reply.branch}, as ${reply.commit?.slice(0, 8)}.`],
    verify: ["The verification has started."],
    follow_up: ["The follow-up has started."],
    resume: ["The job goes on where it stopped."],
    set_aside: ["It no longer waits for a review. Its diff is kept until old jobs are pruned."],
    cancel: ["The job is cancelled. Its diff is kept."],
  };
  const warnings = ON_FILES.includes(action) ? (reply.warnings ?? []) : [];
  return [
    html("p", { class: "notice good" }, ...words[action]),
    ...warnings.map((warning) => html("p", { class: "notice warn" }, warning)),
  ];
}
