// Keeping the study in the server's store, in step with other tabs. Until the server has a change,
// the browser holds it, and the next page at this port hands it over.

import { call } from "./api.js";
import { toast } from "./dom.js";
import { commit, inTurn, recordLeaving } from "./history.js";
import { BLANK, state, stored, tried, update, watch } from "./state.js";

const PAUSE = 100; // ms, so that the answer to an edit goes first
const UNSAVED = "whyfore.unsaved.";
const PARTS = Object.keys(BLANK);
const COPIED =
  "Another tab changed the same part of this study, so this tab goes on in a copy. Both are under Open.";

const local = stored("localStorage");
const tabs = new BroadcastChannel("whyfore");
const newId = () => crypto.randomUUID().replaceAll("-", "").slice(-16);
const writer = newId();
let [kept, seen, turn, timer] = [BLANK, 0, 0, null];

const partsOf = (names) => Object.fromEntries(names.map((part) => [part, state[part]]));
const unsaved = () => PARTS.filter((part) => state[part] !== kept[part]);
const message = () => ({ id: state.id, seen, writer, turn: ++turn, changes: partsOf(unsaved()) });
const filled = (parts) =>
  Object.fromEntries(Object.entries(parts).map(([part, value]) => [part, value ?? BLANK[part]]));

function hold() {
  const isSaved = !unsaved().length;
  document.body.dataset.saved = isSaved;
  if (isSaved) return local.remove(UNSAVED + writer);
  local.set(UNSAVED + writer, message());
  timer ??= setTimeout(() => ((timer = null), inTurn(exchange)), PAUSE);
}

/** Send this tab's changes and take the others'. Resolves to whether the server had them. */
async function exchange() {
  const sent = message();
  const answer = await call("sync", sent);
  if (answer.error) {
    if (!state.offline) update({ message: { text: answer.error } });
    return false;
  }
  kept = { ...kept, ...sent.changes };
  if (Object.keys(sent.changes).length) tabs.postMessage({ id: answer.id });
  if (answer.id !== state.id) update({ id: answer.id, message: { text: COPIED } });
  const { tab: _, ...news } = filled(answer.changes);
  // If this tab has changed one of them meanwhile, the next exchange finds the conflict.
  // Text that another tab is still typing is left for that tab to read.
  if (!unsaved().some((part) => part in news) && !news.drawing?.unread) {
    [kept, seen] = [{ ...kept, ...news }, answer.revision];
    (news.drawing || news.table ? commit : update)(news);
  }
  hold();
  return true;
}

/** Show the study of this id, or a blank one if there is none. Resolves to whether it could. */
export async function enter(id) {
  if (state.id && unsaved().length && !(await exchange())) {
    toast("This study is not saved yet, so it stays open.");
    return false;
  }
  const { error, revision, study } = await call("load", { id });
  if (error) update({ message: { text: error } });
  else show(id, revision, filled(study));
  return !error;
}

function show(id, revision, saved) {
  [kept, seen] = [{ ...BLANK, ...saved }, revision];
  update({ ...kept, id, arrival: null, framing: state.framing + 1 });
}

export const enterBlank = () => show(newId(), 0, {});

/** Go to another study, as a step that can be undone. A new one starts with these `parts`. */
export function switchTo(id, parts = {}) {
  return inTurn(async () => {
    const left = state.id;
    if (!(await enter(id ?? newId()))) return;
    update({ ...parts, message: null });
    recordLeaving(left);
  });
}

/** Store parts as a study of their own, without opening it. */
export const store = (changes, id = newId()) =>
  call("sync", { id, seen: 0, writer: id, turn: 1, changes });

/** Keep the study as it is now under Open, before a change that drops some of its work. */
export const setAside = () => store(partsOf(PARTS));

export function forget() {
  return inTurn(async () => {
    const { error } = await call("forget", { id: state.id });
    if (error) toast(error);
    else enterBlank();
  });
}

/** Go on at a new launch's address. Another port cannot see this one's storage, so it is told. */
export function moveTo(address) {
  const url = new URL(address);
  url.search = `study=${state.id}`;
  const carries = url.origin !== location.origin && unsaved().length;
  url.hash = carries ? encodeURIComponent(JSON.stringify(message())) : "";
  if (carries) local.remove(UNSAVED + writer);
  location.assign(url);
}

/** Hand over what earlier pages could not save. Gives where each study's changes went, by its id. */
export async function handOver() {
  const moved = new Map();
  const carried = tried(() => JSON.parse(decodeURIComponent(location.hash.slice(1))));
  const held = local.keys(UNSAVED).map((key) => [key, local.get(key)]);
  for (const [key, sent] of [...held, [null, carried]].filter(([, sent]) => sent)) {
    const answer = await call("sync", sent);
    if (answer.error) continue;
    if (local.get(key)?.turn === sent.turn) local.remove(key);
    if (answer.id !== sent.id) update({ message: { text: COPIED } });
    moved.set(sent.id, answer.id);
  }
  return moved;
}

export function keep() {
  const address = location.origin + location.pathname;
  const catchUp = () => inTurn(exchange);
  const showId = () => history.replaceState(null, "", `?study=${state.id}`);
  watch((changed) => {
    if (changed("id")) showId();
    if (changed("id", "offline", ...PARTS)) hold();
  });
  showId();
  hold();
  addEventListener("focus", catchUp);
  tabs.onmessage = ({ data }) => {
    if (data.id === state.id) catchUp();
    else if (data.address && data.address !== address) moveTo(data.address);
  };
  tabs.postMessage({ address });
}
