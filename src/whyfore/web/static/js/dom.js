// Building elements. Every string becomes a text node; nothing here parses markup.

const NAMESPACES = {
  svg: "http://www.w3.org/2000/svg",
  math: "http://www.w3.org/1998/Math/MathML",
};

// A saved study holds charts, so a tree may not link, load or run anything.
const ACTIVE_TAGS = /^(a|script|style|image|feImage|foreignObject|annotation-xml|set|animate.*)$/i;
const isPassive = ([name, value]) =>
  !/^on/i.test(name) && (!/href$/i.test(name) || String(value).startsWith("#"));

const present = (children) =>
  children.flat(Infinity).filter((child) => child instanceof Node || typeof child === "string");

/** h("button.primary", {onclick}, "Run"). The attributes may be left out. */
export function h(selector, ...children) {
  const [tag, ...classes] = selector.split(".");
  const element = document.createElement(tag);
  const attributes = children[0]?.constructor === Object ? children.shift() : {};
  element.classList.add(...classes.filter(Boolean));
  element.append(...present(children));
  for (const [name, value] of Object.entries(attributes)) {
    if (name.startsWith("--")) element.style.setProperty(name, value);
    else if (name.includes("-") || name === "role") element.setAttribute(name, value);
    else element[name] = value;
  }
  return element;
}

/** Replace an element's children. A keyboard user keeps their place among its controls. */
export function fill(element, ...children) {
  const controls = () => [...element.querySelectorAll("button, select, input, summary, .path")];
  const place = controls().indexOf(document.activeElement);
  element.replaceChildren(...present(children));
  controls()[place]?.focus({ preventScroll: true });
}

/** Fill an element that was marked busy while its answer was on the way. */
export function settle(element, ...children) {
  element.setAttribute("aria-busy", false);
  fill(element, ...children);
}

/** MathML or SVG from a text or a [tag, attributes, children] tree. */
export function grown(tree, namespace) {
  if (typeof tree === "string") return tree;
  const [tag, { style, ...attributes }, children] = tree;
  namespace = Object.hasOwn(NAMESPACES, tag) ? NAMESPACES[tag] : namespace;
  if (!namespace || !/^[a-z-]+$/i.test(tag) || ACTIVE_TAGS.test(tag)) return "";
  const element = document.createElementNS(namespace, tag);
  for (const [name, value] of Object.entries(attributes).filter(isPassive))
    element.setAttribute(name, value);
  if (style) element.style.cssText = style;
  element.append(...children.map((child) => grown(child, namespace)));
  return element;
}

/** The up and down arrows, Home and End move the focus among an element's buttons. */
export function moveByArrows(element) {
  element.addEventListener("keydown", (event) => {
    const buttons = [...element.querySelectorAll("button")].filter((each) => each.offsetParent);
    const at = buttons.indexOf(event.target);
    const to = { ArrowDown: at + 1, ArrowUp: at - 1, Home: 0, End: -1 }[event.key];
    if (to === undefined) return;
    event.preventDefault();
    buttons.at(to % buttons.length).focus();
  });
}

export const byId = (id) => document.getElementById(id);

export function placeAt(element, { x, y }) {
  Object.assign(element.style, { left: `${x}px`, top: `${y}px` });
}

let toastTimer;

/** A passing message, for what has no place of its own on the page. */
export function toast(message) {
  byId("toast").textContent = message;
  clearTimeout(toastTimer);
  toastTimer = setTimeout(() => byId("toast").replaceChildren(), 2500 + 45 * message.length);
}
