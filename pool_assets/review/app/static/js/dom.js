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
  toastTimer = setTimeout(() => (box.hidden = true), tone === "bad" ? 10000 : 2500);
}

export const complain = (error) => toast(error.message, "bad");
