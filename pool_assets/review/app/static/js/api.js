// One area's endpoints, as one view uses them. Saves go out in order and outlive the view.

import { heartbeat, holders, lease, line, request, trouble } from "./connection.js";
import { complain, plural } from "./dom.js";

// Another tab's batch may have been chosen just before a save, and be leased just after it.
const LINGER_MS = 10000;
let outbox = Promise.resolve();
let unsaved = 0;
let lastSave = null;

function showStatus() {
  const problem = trouble();
  const [textContent, className] = status(problem);
  Object.assign(document.querySelector("#saving"), { textContent, className });
  Object.assign(document.querySelector("#trouble"), {
    textContent: problem && `${problem} This page keeps trying, so leave it open.`,
    hidden: !problem,
  });
}

function status(problem) {
  if (problem) return [unsaved ? `${plural(unsaved, "change")} not saved yet` : "Offline", "bad"];
  if (unsaved) return ["Saving…", "quiet"];
  if (lastSave === null) return ["", ""];
  return lastSave ? ["All saved", "good"] : ["Last change refused", "bad"];
}

line.addEventListener("change", showStatus);
addEventListener("beforeunload", (event) => unsaved && event.preventDefault());

async function deliver(url, body, holder) {
  try {
    // An undo puts work back in the queue, where another tab could get it first.
    if (body.undoes) await heartbeat();
    await request(url, { body });
    lastSave = true;
  } catch (error) {
    complain(new Error(`Not saved. ${error.message}`));
    lastSave = false;
  }
  setTimeout(() => holders.delete(holder), LINGER_MS);
  unsaved -= 1;
  showStatus();
  return lastSave;
}

export class AreaApi {
  constructor(area, reviewer, signal) {
    Object.assign(this, { area, reviewer, signal });
  }

  url(path, query = {}) {
    return `api/areas/${encodeURIComponent(this.area)}/${path}?${new URLSearchParams(query)}`;
  }

  get(path, query) {
    return request(this.url(path, query), { signal: this.signal });
  }

  lease(path, body) {
    return lease(this.url(path), body, this.signal);
  }

  // Fills an <img>, and resolves when it can be shown.
  async picture(image, path, query, signal = this.signal) {
    const blob = await request(this.url(path, query), { signal, picture: true });
    image.src = URL.createObjectURL(blob);
    await new Promise((onload, onerror) => Object.assign(image, { onload, onerror }));
    URL.revokeObjectURL(image.src);
  }

  // Keeps other tabs off the holder's keys for as long as the view is open.
  hold(holder) {
    holders.add(holder);
    this.signal.addEventListener("abort", () => holders.delete(holder));
  }

  // Returns at once. `saved` resolves when the server has it on disk (true) or refuses it (false).
  // `keys` are the leases on what the change is about.
  save(path, change, keys = []) {
    const body = { reviewer: this.reviewer, action_id: crypto.randomUUID(), ...change };
    const holder = { keys: () => keys };
    holders.add(holder);
    unsaved += 1;
    showStatus();
    outbox = outbox.then(() => deliver(this.url(path), body, holder));
    return { saved: outbox, undo: () => this.save("undo", { undoes: body.action_id }, keys).saved };
  }

  async settled() {
    await outbox;
    this.signal.throwIfAborted();
  }
}
