// Talks to glm-crew.

const GONE = "glm-crew does not answer. Start `glm-crew ui` again, and open its link.";

/**
 * @param {string} path
 * @param {RequestInit} options
 */
async function request(path, options) {
  const response = await fetch(`api/${path}`, options).catch(() => {
    throw new Error(GONE);
  });
  if (!response.ok) throw new Error((await response.text()) || response.statusText);
  return response.json();
}

/**
 * @param {string} path
 * @param {Record<string, string>} query
 */
export function get(path, query = {}) {
  return request(`${path}?${new URLSearchParams(query)}`, {});
}

/**
 * @param {string} path
 * @param {object} body
 */
export function post(path, body) {
  const headers = { "content-type": "application/json" };
  return request(path, { method: "POST", headers, body: JSON.stringify(body) });
}

/**
 * Listens while the page can be seen. A browser gives one server only six connections, which
 * tabs in the background would use up.
 * @param {() => void} changed
 * @param {(isConnected: boolean) => void} report
 */
export function listen(changed, report) {
  /** @type {EventSource | undefined} */
  let source;
  const connect = () => {
    source?.close();
    if (document.hidden) return;
    source = new EventSource("api/changes");
    source.addEventListener("message", changed);
    source.addEventListener("open", () => report(true));
    source.addEventListener("error", () => report(false));
  };
  document.addEventListener("visibilitychange", connect);
  // Git can put a diff into the tree or take it out, and the store hears nothing of that.
  window.addEventListener("focus", changed);
  connect();
}

/**
 * Changes whenever the job may have taken a step, so that a job at rest is not fetched again.
 * @param {Job} job
 */
export function versionOf({ status, progress, details }) {
  return JSON.stringify([status, progress, details.tokens]);
}
