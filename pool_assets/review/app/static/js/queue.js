// A queue of things to answer, of any kind. Each item has the `key` of its lease.

import { complain, count, h, notice, toast } from "./dom.js";

const POLL_MS = 4000;
// A key pressed this soon after the screen changed by itself was meant for what was there before.
const REACTION_MS = 700;

export class WorkQueue {
  items = [];
  waiting = 0;
  history = [];
  // The server's last answer, for what it says of the queue as a whole.
  batch = {};
  // Answered here, with whether the server has acknowledged it.
  #answered = new Map();
  #filling = null;
  #shaken = false;

  // `size` items are on screen at once, and more are fetched when fewer than `low` are in hand.
  // `prepare` resolves when an item can be seen; `show` draws the queue's state.
  constructor({ api, fetchBatch, prepare, show, low, size = 1 }) {
    Object.assign(this, { api, fetchBatch, prepare, show, low, size });
    api.hold(this);
    const poll = setInterval(() => this.current || this.refill().catch(complain), POLL_MS);
    api.signal.addEventListener("abort", () => clearInterval(poll));
  }

  get current() {
    return this.items[0];
  }

  get onScreen() {
    return this.items.slice(0, this.size);
  }

  // Whether the reviewer can see what they would be answering.
  get ready() {
    return Boolean(this.current) && !this.#shaken && this.onScreen.every((item) => item.ready);
  }

  keys() {
    return this.items.map((item) => item.key);
  }

  lose(keys) {
    if (this.onScreen.some((item) => keys.has(item.key))) {
      toast("This tab was out of touch, so another reviewer has what was on screen.");
      this.#shaken = true;
      setTimeout(() => {
        this.#shaken = false;
        this.#show();
      }, REACTION_MS);
    }
    this.items = this.items.filter((item) => !keys.has(item.key));
    this.#show();
  }

  refill() {
    this.#filling ??= this.#fill().finally(() => {
      this.#filling = null;
    });
    return this.#filling;
  }

  async #fill() {
    for (const [key, { known }] of this.#answered) if (known) this.#answered.delete(key);
    const batch = await this.fetchBatch();
    const had = new Map(this.items.map((item) => [item.key, item]));
    const kept = this.items.filter((item, place) => place < this.size || item.takenBack);
    const open = batch.items.filter((item) => !this.#answered.has(item.key));
    const next = open.map((item) => had.get(item.key) ?? this.#adopt(item, batch));
    this.items = [...new Set([...kept, ...next])];
    this.waiting = Math.max(batch.waiting - batch.items.length + open.length, this.items.length);
    this.batch = batch;
    this.#show();
  }

  #adopt(item, { revision }) {
    item.revision = revision;
    this.prepare(item).then(() => {
      item.ready = true;
      if (this.onScreen.includes(item)) this.#show();
    }, complain);
    return item;
  }

  #show() {
    if (!this.api.signal.aborted) this.show();
  }

  // Saves an answer to all that is on screen, and moves on.
  answer(path, change) {
    const keys = this.onScreen.map((item) => item.key);
    const seen_revision = Math.min(...this.onScreen.map((item) => item.revision));
    const action = this.api.save(path, { ...change, seen_revision }, keys);
    this.advance(action);
    return action;
  }

  // `action` is {saved, undo}, as `api.save` returns.
  advance(action) {
    const step = { items: this.items.splice(0, this.size), action, known: false };
    for (const { key } of step.items) this.#answered.set(key, step);
    this.history.push(step);
    this.waiting -= step.items.length;
    action.saved.then((accepted) => {
      step.known = true;
      if (!accepted) this.history = this.history.filter((other) => other !== step);
      if (this.items.length < this.low) this.refill().catch(complain);
    });
    this.#show();
  }

  undo() {
    const { items, action } = this.history.pop();
    const keys = new Set(items.map((item) => item.key));
    for (const item of items) item.takenBack = true;
    this.items = [...items, ...this.items.filter((item) => !keys.has(item.key))];
    this.waiting += items.length;
    action.undo();
    this.#show();
  }

  // What to show in place of an item, given what to say once none is left.
  idleNotice(title, ...body) {
    if (!this.waiting) return notice(title, body);
    const text = `${count(this.waiting)} left. They are on their way, or with another reviewer.`;
    return notice("One moment", h("p", {}, text));
  }
}
