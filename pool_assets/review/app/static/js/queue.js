// A queue of things to answer, fetched ahead so that an answer never waits for the server.

import { complain, count, h, notice, toast } from "./dom.js";

const RENEW_MS = 60000;
const POLL_MS = 4000;

export class WorkQueue {
  items = [];
  waiting = 0;
  history = [];
  // Answered here, with whether the server has acknowledged it.
  #answered = new Map();
  #filling = null;
  #filledAt = 0;

  // `prepare` starts loading whatever an item needs; `show` draws the queue's state.
  constructor({ fetchBatch, keyOf, prepare = () => {}, show, low, signal }) {
    Object.assign(this, { fetchBatch, keyOf, prepare, show, low, signal });
    const poll = setInterval(() => this.current || this.refill().catch(() => {}), POLL_MS);
    signal.addEventListener("abort", () => clearInterval(poll));
  }

  get current() {
    return this.items[0];
  }

  refill() {
    this.#filling ??= this.#fill().finally(() => (this.#filling = null));
    return this.#filling;
  }

  async #fill() {
    for (const [key, { known }] of this.#answered) if (known) this.#answered.delete(key);
    const batch = await this.fetchBatch();
    if (this.signal.aborted) return;
    const had = new Map(this.items.map((item) => [this.keyOf(item), item]));
    const kept = this.items.filter((item, place) => place === 0 || item.takenBack);
    const open = batch.items.filter((item) => !this.#answered.has(this.keyOf(item)));
    const next = open.map((item) => had.get(this.keyOf(item)) ?? this.#adopt(item, batch));
    this.items = [...new Set([...kept, ...next])];
    this.waiting = Math.max(batch.waiting - batch.items.length + open.length, this.items.length);
    this.#filledAt = Date.now();
    this.show();
  }

  #adopt(item, batch) {
    item.revision = batch.revision;
    this.prepare(item);
    return item;
  }

  // `action` is what `api.save` returned.
  answer(action, outcome) {
    const item = this.items.shift();
    const state = { known: false };
    this.#answered.set(this.keyOf(item), state);
    this.history.push({ item, action, outcome });
    this.waiting -= 1;
    action.saved.then(() => {
      state.known = true;
      const short = this.items.length < Math.min(this.low, this.waiting);
      if (short || Date.now() - this.#filledAt > RENEW_MS) this.refill().catch(complain);
    });
    this.show();
  }

  undo() {
    const last = this.history.pop();
    if (!last) return toast("Nothing to undo.");
    last.action.undo();
    const others = this.items.filter((item) => this.keyOf(item) !== this.keyOf(last.item));
    this.items = [Object.assign(last.item, { takenBack: true }), ...others];
    this.waiting += 1;
    this.show();
  }

  undoCommand() {
    const disabled = !this.history.length;
    return { keys: ["Z", "Backspace"], label: "Undo", run: () => this.undo(), disabled };
  }

  // What to show in place of an item, given what to say once none is left.
  idleNotice(title, ...body) {
    if (!this.waiting) return notice(title, body);
    const text = `${count(this.waiting)} left. They are on their way, or with another reviewer.`;
    return notice("One moment", h("p", {}, text));
  }
}
