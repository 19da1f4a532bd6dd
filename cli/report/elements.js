// Helpers that format text and build elements. Text only ever enters the page as a text node.

const byId = (id) => document.getElementById(id);

/** `element("p.quiet", "text", child)`. Children that are empty are left out. */
function element(spec, ...children) {
  const [tag, ...classes] = spec.split(".");
  const made = document.createElement(tag);
  made.classList.add(...classes);
  made.append(...children.filter(Boolean));
  return made;
}

function withAttributes(target, attributes) {
  for (const [name, value] of Object.entries(attributes))
    if (value !== undefined) target.setAttribute(name, value);
  return target;
}

const numberFormat = new Intl.NumberFormat("en");
const count = (number) => numberFormat.format(number);
const counted = (number, noun) => `${count(number)} ${noun}${number === 1 ? "" : "s"}`;

function duration(microseconds) {
  const figures = (number) => Number(number.toPrecision(3));
  const seconds = Math.round(microseconds / 1e6);
  const minutes = Math.round(seconds / 60);
  if (microseconds === 0) return "0 s";
  if (microseconds < 1000) return `${Math.round(microseconds)} µs`;
  if (microseconds < 999_500) return `${figures(microseconds / 1e3)} ms`;
  if (seconds < 60) return `${figures(microseconds / 1e6)} s`;
  if (seconds < 3600) return `${Math.floor(seconds / 60)} min ${seconds % 60} s`;
  return `${count(Math.floor(minutes / 60))} h ${minutes % 60} min`;
}

const centsFormat = new Intl.NumberFormat("en", { style: "currency", currency: "USD" });
const smallCostFormat = new Intl.NumberFormat("en", { style: "currency", currency: "USD", minimumSignificantDigits: 2, maximumSignificantDigits: 2 });

/** A small cost keeps two digits, so that it never reads as nothing. */
function dollars(cost) {
  return cost === null ? "unknown" : (cost > 0 && cost < 0.0995 ? smallCostFormat : centsFormat).format(cost);
}

const MARKS = {
  succeeded: "✓", failed: "✕", skipped: "»", cancelled: "–", interrupted: "!", running: "•", waiting: "?",
};

/** A journal's word becomes a class only if the page knows it. */
const stateClass = (state) => (Object.hasOwn(MARKS, state) ? state : "cancelled");

function stateMark(state) {
  const known = stateClass(state);
  return withAttributes(element(`i.mark.${known}`, MARKS[known]), { title: state });
}

function statePill(state) {
  return element(`span.pill.${stateClass(state)}`, stateMark(state), state);
}

function textBlock(text, spec = "pre") {
  if (typeof text === "string") return element(spec, text);
  const gap = element("span.left-out", `${counted(text[1], "byte")} left out`);
  return element(spec, text[0], gap, text[2]);
}

/** Each image is a data URL, or empty if the report left it out. */
function gallery(images) {
  return images && element("div.gallery", ...images.map((src) => (src
    ? withAttributes(element("img"), { src, alt: "An image that the model was given" })
    : element("p.aside", "An image is left out."))));
}

function stepLink(step, text = step.path) {
  return withAttributes(element("a.step", text), { href: `#step-${step.index}` });
}

/** Appends the first few items, and a button that appends ever more. */
function appendSome(parent, items, few, render, from = 0) {
  const to = from + few;
  for (const item of items.slice(from, to)) parent.append(render(item));
  if (to >= items.length) return parent;
  const more = parent.appendChild(element("button.more", `${count(items.length - to)} more`));
  more.onclick = () => {
    const last = more.previousElementSibling;
    more.remove();
    appendSome(parent, items, Math.min(few * 4, 1000), render, to);
    const next = last.nextElementSibling;
    if (next.tabIndex < 0) next.tabIndex = -1;
    next.focus();
  };
  return parent;
}

function figureList(list, figures) {
  for (const [name, value] of figures)
    list.append(element("div", element("dt", name), element("dd", value)));
  return list;
}

/** A bar that divides the calls' time, over a legend with the sums. */
function timeShares(sums) {
  const bar = element("div.shares");
  const legend = element("ul.legend");
  const all = sums.model + sums.tool + sums.waiting;
  const add = (kind, name, note) => legend.append(element(`li.${kind}`,
    element(`i.swatch.${kind}`), name, element("b", duration(sums[kind])), note));
  for (const [kind, name] of [["model", "Model working"], ["tool", "Tools working"], ["waiting", "Waiting"]]) {
    if (sums[kind] === 0) continue;
    const share = (100 * sums[kind]) / all;
    add(kind, name, element("span.quiet", share < 1 ? "<1%" : `${Math.round(share)}%`));
    bar.appendChild(element(`i.${kind}`)).style.flexGrow = share;
  }
  if (sums.provisioning > 0) add("provisioning", "Provisioning");
  if (sums.calls.some(({ state }) => state === "failed"))
    legend.append(element("li.failed", element("i.swatch"), "Failed"));
  if (all > run.length) legend.append(element("li.note.quiet", "summed over all calls"));
  return [bar, legend];
}

const CALL_NAMES = {
  model: "model", command: "command", function: "function", approval: "approval",
  backoff: "back-off", provisioning: "provisioning",
};

const callName = (call) => plain(call.name) || CALL_NAMES[call.kind];
const callColour = (call) => WORK[call.kind] ??
  (call.kind === "delegation" ? "delegation" : call.wasSent ? "provisioning" : "waiting");

function callTimes(call) {
  if (call.kind === "delegation") return `took ${duration(call.end - call.start)}`;
  const waited = call.sent > call.start || !call.wasSent;
  return [
    waited && `waited ${duration(call.sent - call.start)}`,
    call.wasSent && `worked ${duration(call.end - call.sent)}`,
  ].filter(Boolean).join(", ");
}
