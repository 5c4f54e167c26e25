// Builds elements. Strings always become text nodes, so nobody's text can turn into markup.

export function h(selector, properties = {}, ...children) {
  const [tag, ...classes] = selector.split(".");
  const element = Object.assign(document.createElement(tag || "div"), properties);
  element.classList.add(...classes);
  return fill(element, ...children);
}

export function fill(element, ...children) {
  element.replaceChildren(...children.flat(Infinity).filter(Boolean));
  return element;
}

export const count = (number) => number.toLocaleString("en");
export const plural = (number, noun) => `${count(number)} ${noun}${number === 1 ? "" : "s"}`;
export const percent = (share, decimals = 0) => `${(100 * share).toFixed(decimals)}%`;

export const addressText = ({ number, street, unit }) =>
  [number, street, unit].filter(Boolean).join(" ") || "(an address with no text)";

export const pause = (ms) => new Promise((resolve) => setTimeout(resolve, ms));

export function notice(title, ...body) {
  return h(".notice", {}, h("h1", {}, title), body);
}

// Shows the command at the end of a server's message as a command.
export function advice(message) {
  const [cause, command] = message.split("Run: ");
  return [h("p", {}, cause, command && "Run this, then reload:"), command && h("pre", {}, command)];
}

let toastTimer;

export function toast(message, tone = "") {
  const box = document.querySelector("#toast");
  Object.assign(box, { textContent: message, className: tone, hidden: false });
  clearTimeout(toastTimer);
  toastTimer = setTimeout(() => box.toggleAttribute("hidden", true), tone === "bad" ? 10000 : 2500);
}

// Leaving a view aborts its requests, which is no fault.
export const complain = (error) => error.name === "AbortError" || toast(error.message, "bad");
