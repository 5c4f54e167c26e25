// Asks three questions of each row in a random sample of the delivery, and shows the rates.

import { addressText, advice, complain, count, fill, h, notice, percent } from "./dom.js";
import { buttons, isSecondClick, listenForKeys, undoCommand } from "./keys.js";
import { linkedAddress, loadSurroundings, lotMap } from "./lots.js";
import { WorkQueue } from "./queue.js";

const YES = { keys: ["Y"], label: "Yes", tone: "good", answer: "yes" };
const NO = { keys: ["N"], label: "No", tone: "bad", answer: "no" };
const UNSURE = { keys: ["U"], label: "Cannot tell", tone: "unsure", answer: "unsure" };
const HOME_ANSWERS = [
  { ...YES, answer: "home" },
  { ...NO, keys: ["M", "N"], label: "No, shared by many", answer: "shared" },
  { ...NO, keys: ["B"], label: "No, not residential", answer: "non_residential" },
  UNSURE,
];
const QUESTIONS = [
  { name: "is_pool", text: "A pool?", answers: [YES, NO, UNSURE] },
  { name: "right_house", text: "The right house?", answers: [YES, NO, UNSURE] },
  { name: "property_type", text: "A single home?", answers: HOME_ANSWERS },
];
const RATES = { pool: "A pool", house: "The right house", both: "Both", home: "A single home" };

export async function audit(root, session) {
  const { api } = session;
  const state = await api.get("audit");
  if (state.result) return answerRows(root, session, state);
  if (!state.latest) {
    const message = `An audit samples a delivery. Run: pool-assets run ${api.area}`;
    return fill(root, notice("No delivery to audit", advice(message)));
  }
  const purpose =
    "An audit draws rows of the latest delivery at random, and asks of each: is it a pool, " +
    "at the right house, and a single home? The rates go into the next client report.";
  fill(root, notice("Audit the delivery", h("p", {}, purpose), drawForm(session, state)));
}

function drawForm({ api, reload }, { latest, lapsed, size, result }) {
  const value = Math.max(size, result?.sample_size ?? 0);
  const rows = h("input", { type: "number", min: 1, max: 5000, value, required: true });
  const seed = h("input", { type: "number", min: 0, value: result?.seed ?? 0, required: true });
  const onclick = async (event) => {
    if (isSecondClick(event) || !rows.reportValidity() || !seed.reportValidity()) return;
    if (await api.save("draw", { size: +rows.value, seed: +seed.value }).saved) reload();
  };
  return [
    h(".row", {}, h("label", {}, "Rows", rows), h("label", {}, "Seed", seed)),
    h("button.primary", { onclick }, result && !lapsed ? "Draw more rows" : `Draw from ${latest}`),
  ];
}

function rates({ result, least_judged }) {
  const row = ([key, question]) => {
    const { rate, low, high, right, judged, unsure } = result[key];
    if (!judged) return null;
    const band = h("i");
    Object.assign(band.style, { left: percent(low, 1), right: percent(1 - high, 1) });
    const untold = unsure ? ` · ${unsure} not told` : "";
    const detail = `${percent(low, 1)} to ${percent(high, 1)} · ${right} of ${judged}${untold}`;
    return h(
      ".rate",
      {},
      h("span", {}, question),
      h("b", {}, percent(rate, 1)),
      h(".interval", {}, band),
      h("small.quiet", {}, detail),
    );
  };
  const few = `The client's report quotes no rate from fewer than ${least_judged} rows.`;
  return (
    result.pooled > 0 && [
      h("h2", {}, "Rates, with 95% intervals"),
      Object.entries(RATES).map(row),
      result.both.judged < least_judged && h("p.quiet", {}, few),
    ]
  );
}

async function answerRows(root, session, state) {
  const { api } = session;
  const [canvas, idle, asking, results] = [h(".map"), h(".idle"), h(""), h("", {}, rates(state))];
  const renewal = state.lapsed
    ? "The latest delivery has other imagery, model or addresses, so it needs a new sample."
    : "More rows with the same seed extend this audit.";
  const form = state.latest && [h("hr"), h("p.quiet", {}, renewal), drawForm(session, state)];
  fill(root, h(".view", {}, canvas, idle, h("aside", {}, asking, results, form)));
  const lots = lotMap(canvas, session, show);

  const queue = new WorkQueue({
    api,
    fetchBatch: () => api.lease("next-rows"),
    prepare: (item) => loadSurroundings(api, item),
    show,
    low: 4,
  });
  // The answers so far about the row on screen.
  const given = () => queue.current?.given ?? [];

  async function reloadRates() {
    await api.settled();
    Object.assign(state, await api.get("audit"));
    fill(results, rates(state));
  }

  function reply(answer) {
    const [item, answers] = [queue.current, [...given(), answer]];
    const done = answers[0] !== "yes" || answers.length === QUESTIONS.length;
    item.given = done ? [] : answers;
    if (!done) return show();
    const said = Object.fromEntries(answers.map((text, place) => [QUESTIONS[place].name, text]));
    queue.answer("answer", { audit_id: item.audit_id, position: item.position, ...said });
    reloadRates().catch(complain);
  }

  function undo() {
    if (given().pop()) return show();
    queue.undo();
    reloadRates().catch(complain);
  }

  function commands() {
    const disabled = !queue.ready || !lots.shows(queue.current);
    const { answers } = QUESTIONS[given().length];
    return [
      ...answers.map((choice) => ({ ...choice, run: () => reply(choice.answer), disabled })),
      undoCommand(given().length || queue.history.length, undo),
    ];
  }

  function show() {
    const [item, step] = [queue.current, given().length];
    const { sample_size, delivery, delivery_rows } = state.result;
    if (item) lots.draw(queue.items, step ? linkedAddress(item) : []);
    fill(
      asking,
      h("h1", {}, item ? QUESTIONS[step].text : "Audit"),
      h("p.tally", {}, `${count(sample_size - queue.waiting)} of ${count(sample_size)} answered`),
      h("p.call", {}, item && (step ? addressText(item) : "Look inside the yellow ring.")),
      buttons(commands(), "pairs"),
    );
    const drawn = `The sample came from the ${count(delivery_rows)} rows of delivery ${delivery}. Draw more under the rates.`;
    fill(idle, !item && queue.idleNotice("The audit is complete", h("p", {}, drawn)));
  }

  listenForKeys(commands, api.signal);
  await queue.refill();
}
