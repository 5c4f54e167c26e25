// The line to the server. A request is sent again until it is answered, so no view needs a reload
// after an outage. A heartbeat notices outages, and renews the leases on what this tab holds.

import { pause } from "./dom.js";

const RETRY_MS = 1000;
const HEARTBEAT_MS = 3000;
const SILENCE_MS = 10000;
// A browser opens six connections, and slow pictures must leave some for saves and the heartbeat.
const PICTURES_AT_ONCE = 4;
const DOWN = "The server does not answer. Is pool-assets review still running?";
const tab = crypto.randomUUID();

// A holder is {keys(), lose(keys)}: something on this page that no other tab may have.
export const holders = new Set();
// Fires "change" when `trouble()` may have changed.
export const line = new EventTarget();

let reviewer = null;
let down = false;
let inFlight = new AbortController();
let answers = 0;
let turns = 0;
const openTurns = new Set();
const failures = new Map();
const lanes = Array.from({ length: PICTURES_AT_ONCE }, () => Promise.resolve());

// An answer that asking again would not change.
class Refusal extends Error {}

export const trouble = () => (down ? DOWN : [...failures.values()][0]);
const announce = () => line.dispatchEvent(new Event("change"));

const post = (body) => ({
  method: "POST",
  headers: { "Content-Type": "application/json" },
  body: JSON.stringify(body),
});

async function attempt(url, options, read) {
  const response = await fetch(url, options);
  answers += 1;
  if (response.ok) return response[read]();
  const fallback = `The server failed with status ${response.status}. Its terminal says why.`;
  const { error = fallback } = await response.json().catch(() => ({}));
  throw response.status === 503 ? new Error(error) : new Refusal(error);
}

function inLane(work) {
  const result = lanes.shift().then(work);
  lanes.push(result.catch(() => {}));
  return result;
}

// Rejects only with a Refusal, or when `signal` is aborted.
export async function request(url, { body, signal, picture = false } = {}) {
  const self = Symbol();
  try {
    for (;;) {
      signal?.throwIfAborted();
      const either = AbortSignal.any([inFlight.signal, signal].filter(Boolean));
      try {
        const options = { ...(body && post(body)), signal: either };
        const send = () => attempt(url, options, picture ? "blob" : "json");
        if (!down) return await (picture ? inLane(send) : send());
      } catch (error) {
        if (error instanceof Refusal || signal?.aborted) throw error;
        failures.set(self, error.name === "Error" ? error.message : DOWN);
        announce();
      }
      await pause(RETRY_MS);
    }
  } finally {
    if (failures.delete(self)) announce();
  }
}

// Asks for work. No heartbeat frees what the answer brings before the caller has it in hand.
export async function lease(url, body, signal) {
  const turn = ++turns;
  openTurns.add(turn);
  try {
    return await request(url, { body: { ...body, reviewer, tab, turn }, signal });
  } finally {
    setTimeout(() => openTurns.delete(turn));
  }
}

const holding = (items, turn) => post({ reviewer: reviewer ?? "nobody", tab, turn, items });

export async function heartbeat() {
  // The tab itself is an item, so that the server knows who is at work.
  const own = reviewer ? [`tab:${tab}`] : [];
  const items = [...own, ...[...holders].flatMap((holder) => holder.keys())];
  const options = holding(items, Math.min(++turns, ...openTurns));
  const answersBefore = answers;
  try {
    const signal = AbortSignal.timeout(SILENCE_MS);
    const { lost } = await attempt("api/hold", { ...options, signal }, "json");
    if (lost.length) for (const holder of holders) holder.lose?.(new Set(lost));
    down = false;
  } catch {
    // Any answer, even a failure, shows that the server is there.
    down = answers === answersBefore;
    if (down) {
      // Requests that hang would use up the browser's few connections.
      inFlight.abort();
      inFlight = new AbortController();
    }
  }
  announce();
}

export function signIn(name) {
  reviewer = name;
}

export async function keepInTouch() {
  addEventListener("pagehide", () => {
    fetch("api/hold", { ...holding([], ++turns), keepalive: true }).catch(() => {});
  });
  document.addEventListener("visibilitychange", () => document.hidden || heartbeat());
  for (;;) {
    await pause(down ? RETRY_MS : HEARTBEAT_MS);
    await heartbeat();
  }
}
