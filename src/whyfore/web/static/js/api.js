// Talking to the local server. An answer is either data or {error: sentence}; nothing throws.

import { h, toast } from "./dom.js";
import { state, update } from "./state.js";

const OFFLINE = "The workbench has stopped, so there is no answer.";

/** Null where nothing answers at this address, or another launch does, with another secret. */
async function fetched(path, body) {
  try {
    const response = await fetch(`api/${path}`, { method: "POST", body });
    if (response.headers.get("content-type") === "application/json") return await response.json();
    return response.ok ? { file: await response.blob() } : null;
  } catch {
    return null;
  }
}

export const reconnect = async () => update({ offline: !(await fetched("ping", "{}")) });

/** Once the server has stopped nothing is sent, as another account may have taken its port. */
async function send(path, body) {
  const answer = !state.offline && (await fetched(path, body));
  if (answer === null) await reconnect();
  return answer || { error: state.offline ? OFFLINE : "The request did not arrive; try it again." };
}

export const call = (name, fields = {}) => send(name, JSON.stringify(fields));

export async function upload(name, file, limit, options = {}) {
  const query = new URLSearchParams({ name: file.name, ...options });
  if (file.size <= limit) return send(`${name}?${query}`, file);
  return { error: `${file.name} is past the limit of ${limit >> 20} MB; use the command line.` };
}

/** A function that asks with its newest fields only, so that fast edits never queue up. */
export function newest(name, show) {
  let waiting = null;
  let busy = false;
  return async (fields) => {
    waiting = { fields };
    if (busy) return;
    busy = true;
    while (waiting) {
      const asked = waiting;
      const answer = asked.fields && (await call(name, asked.fields));
      if (waiting !== asked) continue;
      waiting = null;
      show(answer, asked.fields); // null, where there was nothing to ask
    }
    busy = false;
  };
}

export function saveAs(name, content) {
  const href = URL.createObjectURL(new Blob([content]));
  h("a", { href, download: name }).click();
  setTimeout(() => URL.revokeObjectURL(href), 60_000);
}

export async function download(what, fields, name) {
  const answer = await call(`download/${what}`, fields);
  if (answer.error) toast(answer.error);
  else saveAs(name, answer.file);
}
