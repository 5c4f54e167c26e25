// Talks to the server. Saves go out in order, and are sent again until they are acknowledged.

import { complain, plural } from "./dom.js";

const RETRY_MS = 1000;
let outbox = Promise.resolve();
let unsaved = 0;

class Refusal extends Error {}

export async function request(url, body) {
  const options = body && {
    method: "POST",
    headers: { "Content-Type": "application/json" },
    body: JSON.stringify(body),
  };
  const response = await fetch(url, options).catch(() => {
    throw new Error("The server does not answer. Run: pool-assets review");
  });
  if (response.ok) return response.json();
  const fallback = `The server failed with status ${response.status}. Its terminal says why.`;
  const { error = fallback } = await response.json().catch(() => ({}));
  throw response.status === 503 ? new Error(error) : new Refusal(error);
}

function showSaving(trouble) {
  const waiting = trouble ? `${plural(unsaved, "change")} not saved yet. ${trouble}` : "Saving…";
  Object.assign(document.querySelector("#saving"), {
    textContent: unsaved ? waiting : "All saved",
    className: trouble ? "bad" : unsaved ? "quiet" : "good",
  });
}

async function deliver(url, body) {
  for (;;) {
    try {
      await request(url, body);
      return true;
    } catch (error) {
      if (error instanceof Refusal) {
        complain(new Error(`Not saved. ${error.message}`));
        return false;
      }
      showSaving(error.message);
      await new Promise((resolve) => setTimeout(resolve, RETRY_MS));
    }
  }
}

addEventListener("beforeunload", (event) => unsaved && event.preventDefault());

export class AreaApi {
  constructor(area, reviewer) {
    this.base = `api/areas/${encodeURIComponent(area)}`;
    this.area = area;
    this.reviewer = reviewer;
  }

  url(path, query = {}) {
    return `${this.base}/${path}?${new URLSearchParams(query)}`;
  }

  get(path, query) {
    return request(this.url(path, query));
  }

  ask(path, body) {
    return request(this.url(path), { reviewer: this.reviewer, ...body });
  }

  // Returns at once. `saved` resolves when the server has it on disk (true) or refuses it (false).
  save(path, body) {
    const id = crypto.randomUUID();
    unsaved += 1;
    showSaving();
    outbox = outbox
      .then(() => deliver(this.url(path), { reviewer: this.reviewer, action_id: id, ...body }))
      .finally(() => {
        unsaved -= 1;
        showSaving();
      });
    return { saved: outbox, undo: () => this.save("undo", { undoes: id }).saved };
  }

  settled() {
    return outbox;
  }
}
