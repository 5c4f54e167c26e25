// Asks two questions of each row in a random sample of the delivery, and shows both rates.

import { advice, complain, count, fill, h, notice, percent } from "./dom.js";
import { commandButton, listenForKeys } from "./keys.js";
import { addressText, linkedAddress, loadSurroundings, lotMap } from "./lots.js";
import { WorkQueue } from "./queue.js";

const ANSWERS = [
  { keys: ["Y"], label: "Yes", tone: "good", answer: "yes" },
  { keys: ["N"], label: "No", tone: "bad", answer: "no" },
  { keys: ["U"], label: "Cannot tell", tone: "unsure", answer: "unsure" },
];
const QUESTIONS = { pool: "A pool", house: "The right house", both: "Both" };

export async function audit(root, session) {
  const { api, signal } = session;
  const state = await api.get("audit");
  if (signal.aborted) return;
  if (state.result) return answerRows(root, session, state);
  if (!state.latest) {
    const message = `An audit samples a delivery. Run: pool-assets run ${api.area}`;
    return fill(root, notice("No delivery to audit", advice(message)));
  }
  const purpose =
    "An audit draws rows of the latest delivery at random, and asks of each: is it a pool, and " +
    "is this the right house? The rates go into the next client report.";
  fill(root, notice("Audit the delivery", h("p", {}, purpose), drawForm(session, state)));
}

function drawForm({ api, reload }, { latest, size, result }) {
  const rows = h("input", { type: "number", min: 1, max: 5000, value: size, required: true });
  const seed = h("input", { type: "number", min: 0, value: result?.seed ?? 0, required: true });
  const onclick = async () => {
    if (!rows.reportValidity() || !seed.reportValidity()) return;
    if (await api.save("draw", { size: +rows.value, seed: +seed.value }).saved) reload();
  };
  return [
    h(".row", {}, h("label", {}, "Rows", rows), h("label", {}, "Seed", seed)),
    h("button.primary", { onclick }, `Draw from ${latest}`),
  ];
}

function rates(result) {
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
  const rows = Object.entries(QUESTIONS).map(row);
  return result.answered > 0 && [h("h2", {}, "Rates, with 95% intervals"), rows];
}

async function answerRows(root, session, state) {
  const { api, signal } = session;
  const [canvas, idle, asking, results] = [h(".map"), h(".idle"), h(""), h("")];
  // The row whose first question has had a yes.
  let isPool = null;
  let draw;

  const queue = new WorkQueue({
    fetchBatch: () => api.ask("next-rows"),
    keyOf: (item) => `${item.audit_id}/${item.position}`,
    prepare: (item) => loadSurroundings(api, item, () => item === queue.current && show()),
    show,
    low: 4,
    signal,
  });

  async function reloadRates() {
    await api.settled();
    ({ result: state.result } = await api.get("audit"));
    fill(results, rates(state.result));
  }

  function reply(answer) {
    const item = queue.current;
    if (isPool !== item && answer === "yes") {
      isPool = item;
      return show();
    }
    const [is_pool, right_house] = isPool === item ? ["yes", answer] : [answer, "unsure"];
    const { audit_id, position, revision: seen_revision } = item;
    isPool = null;
    queue.answer(api.save("answer", { audit_id, position, is_pool, right_house, seen_revision }));
    reloadRates().catch(complain);
  }

  function undo() {
    if (isPool) isPool = null;
    else queue.undo();
    show();
    reloadRates().catch(complain);
  }

  function commands() {
    const disabled = !queue.current?.addresses;
    return [
      ...ANSWERS.map((choice) => ({ ...choice, run: () => reply(choice.answer), disabled })),
      { ...queue.undoCommand(), run: undo, disabled: !isPool && !queue.history.length },
    ];
  }

  function show() {
    if (!draw || signal.aborted) return;
    const item = queue.current;
    const { sample_size, delivery, delivery_rows } = state.result;
    const second = item && isPool === item;
    fill(
      asking,
      h("h1", {}, second ? "The right house?" : item ? "A pool?" : "Audit"),
      h("p.tally", {}, `${count(sample_size - queue.waiting)} of ${count(sample_size)} answered`),
      item && h("p.call", {}, second ? addressText(item) : "Look inside the yellow ring."),
      h(".commands", {}, commands().map(commandButton)),
    );
    const drawn = `The sample came from the ${count(delivery_rows)} rows of delivery ${delivery}.`;
    const again = [h("p", {}, `${drawn} More rows with the same seed extend it.`), form];
    const message = !item && queue.idleNotice("The audit is complete", again);
    // Drawing it again would take the focus from its fields.
    if (idle.textContent !== message.textContent) fill(idle, message);
    if (item) draw(queue.items, second ? linkedAddress(item) : []);
  }

  const form = state.latest && h("", {}, drawForm(session, state));
  await queue.refill();
  if (signal.aborted) return;
  const newer = state.latest && state.latest !== state.result.delivery && queue.waiting > 0;
  const offer =
    newer && h("", {}, h("h2", {}, "There is a newer delivery"), drawForm(session, state));
  fill(results, rates(state.result));
  fill(root, h(".view", {}, canvas, idle, h("aside", {}, asking, results, offer)));
  draw = lotMap(canvas, session);
  listenForKeys(commands, signal);
  show();
}
