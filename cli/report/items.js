// Shows a fan-out's items as a table. Only one page of rows is in the document.

const ITEMS_ON_A_PAGE = 25;
const FAN_OUTS_OFFERED = 200;
/** From the worst to the best. An item is in the worst state of any of its steps. */
const ITEM_STATES = ["failed", "waiting", "interrupted", "running", "cancelled", "succeeded", "skipped"];
const ITEM_LABEL = /^(?:attempt-(\d+)\/)?(?:\[(\d+)\]|(\d+))(?=[:/]|$)/;

const isFanOut = (step) => ["loop", "parallel"].includes(step?.kind);

/** A listed body has no row of its own, so an item is all the steps whose labels begin with its number. */
function itemsOf(fanOut) {
  if (fanOut.items) return fanOut.items;
  const found = new Map();
  for (const step of fanOut.children) {
    const match = ITEM_LABEL.exec(step.label);
    if (!match) continue;
    const [number, attempt] = [Number(match[2] ?? match[3]), Number(match[1] ?? 1)];
    if (!(found.get(number)?.attempt >= attempt)) found.set(number, { number, attempt, steps: [] });
    if (found.get(number).attempt === attempt) found.get(number).steps.push(step);
  }
  const items = [...found.values()].map(settleItem).sort((one, other) => one.number - other.number);
  dropCommonStart(items);
  return (fanOut.items = items);
}

function settleItem({ number, steps }) {
  const state = ITEM_STATES.find((each) => steps.some((step) => step.state === each)) ?? "cancelled";
  const step = steps.findLast((each) => each.state === state) ?? steps.at(-1);
  const sums = steps.map(tally);
  const error = state !== "succeeded" && step.lives.at(-1)?.text && failureIn(step.lives.at(-1)).text;
  return {
    number,
    state,
    step,
    given: steps.map(firstBriefing).find(Boolean) ?? "",
    result: plain(error || (state === "succeeded" && lastAnswer(step)) || ""),
    took: steps.reduce((sum, each) => sum + each.took, 0),
    tokens: sums.reduce((sum, each) => sum + each.tokens, 0),
    cost: sumOfCosts(sums),
  };
}

/** An agent's own reply comes before those of its judges and delegates. */
function lastAnswer(step) {
  const own = step.calls.findLast((call) => call.state === "succeeded" && call.kind !== "backoff");
  return own ? own.text : step.children.length > 0 ? lastAnswer(step.children.at(-1)) : "";
}

function firstBriefing(step) {
  const own = step.entries.find(({ kind }) => kind === "prompt")?.text ??
    step.calls[0]?.args.map(([, value]) => plain(value)).join(" ");
  return own ? plain(own) : step.children.length > 0 ? firstBriefing(step.children[0]) : "";
}

/** A loop's prompts are one template filled in, and a cell has room only for where they differ. */
function dropCommonStart(items) {
  const texts = items.map(({ given }) => given).filter(Boolean);
  let common = texts.length > 1 ? texts[0] : "";
  for (const text of texts) {
    if (text.startsWith(common)) continue;
    let length = 0;
    while (text[length] === common[length]) ++length;
    common = common.slice(0, length);
  }
  const cut = Math.max(common.lastIndexOf(" "), common.lastIndexOf("\n")) + 1;
  const isWorthIt = cut > 24 && texts.some((text) => text !== common);
  for (const item of items) item.brief = isWorthIt && item.given ? `… ${item.given.slice(cut, cut + 200)}` : item.given;
}

const ITEM_ORDERS = {
  number: (item) => item.number,
  state: (item) => ITEM_STATES.indexOf(item.state),
  took: (item) => item.took,
  tokens: (item) => item.tokens,
  cost: (item) => item.cost,
};

class ItemTable {
  order = "number";
  isDescending = false;
  state = ""; // The only state that is shown, or empty for all.
  page = 0;

  constructor() {
    this.offered = run.steps.filter(isFanOut)
      .sort((one, other) => other.children.length - one.children.length)
      .slice(0, FAN_OUTS_OFFERED).filter((step) => itemsOf(step).length > 0);
    byId("items").hidden = this.offered.length === 0;
    if (this.offered.length === 0) return;
    byId("fan-out").append(...this.offered.map((step) => element("option", step.path)));
    byId("fan-out").onchange = ({ target }) => this.show(this.offered[target.selectedIndex]);
    for (const id of ["item-text", "item-time", "item-cost"]) byId(id).oninput = () => this.choose();
    for (const button of byId("items").querySelectorAll("th button")) button.onclick = () => this.sortBy(button.value);
    byId("earlier-items").onclick = () => this.turnTo(this.page - 1);
    byId("later-items").onclick = () => this.turnTo(this.page + 1);
    this.show(this.offered[0]);
  }

  /** Follows the timeline's selection, if that is a fan-out. */
  follow(node) {
    if (!isFanOut(node) || node === this.fanOut || itemsOf(node).length === 0) return;
    if (!this.offered.includes(node)) {
      this.offered.push(node);
      byId("fan-out").append(element("option", node.path));
    }
    this.show(node);
  }

  show(fanOut) {
    this.fanOut = fanOut;
    this.state = "";
    byId("fan-out").selectedIndex = this.offered.indexOf(fanOut);
    const items = itemsOf(fanOut);
    const choice = (state, number) => {
      const button = withAttributes(element("button", state && stateMark(state), `${count(number)} ${state || "in all"}`), { value: state });
      button.onclick = () => {
        this.state = state;
        this.choose();
      };
      return button;
    };
    const present = ITEM_STATES.map((state) => [state, items.filter((item) => item.state === state).length]);
    byId("item-states").replaceChildren(choice("", items.length),
      ...present.filter(([, number]) => number > 0).map((each) => choice(...each)));
    this.choose();
  }

  /** Times and costs begin with the largest, since that is what one looks for. */
  sortBy(order) {
    this.isDescending = order === this.order ? !this.isDescending : !["number", "state"].includes(order);
    this.order = order;
    this.choose();
  }

  choose() {
    const wanted = byId("item-text").value.trim().replace(/[.*+?^${}()|[\]\\]/g, "\\$&");
    const pattern = new RegExp(wanted, "i");
    const leastTime = (byId("item-time").valueAsNumber || 0) * 1e6;
    const leastCost = byId("item-cost").valueAsNumber || 0;
    const key = ITEM_ORDERS[this.order];
    const sign = this.isDescending ? -1 : 1;
    this.chosen = itemsOf(this.fanOut)
      .filter((item) => (!this.state || item.state === this.state) && item.took >= leastTime &&
        (item.cost ?? 0) >= leastCost && (pattern.test(item.given) || pattern.test(item.result)))
      // An unknown cost comes last, whichever way the table is sorted.
      .sort((one, other) => (key(one) === null) - (key(other) === null) || sign * (key(one) - key(other)));
    for (const button of byId("item-states").children) button.ariaPressed = button.value === this.state;
    for (const button of byId("items").querySelectorAll("th button"))
      button.parentNode.ariaSort = button.value !== this.order ? null : this.isDescending ? "descending" : "ascending";
    this.turnTo(0);
  }

  turnTo(page) {
    const { length } = this.chosen;
    const from = (this.page = page) * ITEMS_ON_A_PAGE;
    const to = Math.min(from + ITEMS_ON_A_PAGE, length);
    byId("items").querySelector("tbody").replaceChildren(...this.chosen.slice(from, to).map(itemRow));
    byId("items-shown").textContent = length > 0 ? `${count(from + 1)} to ${count(to)} of ${count(length)}` : "No item matches";
    byId("earlier-items").disabled = page === 0;
    byId("later-items").disabled = to === length;
  }
}

function itemRow(item) {
  const cell = (spec, text) => withAttributes(element(spec, text.slice(0, 200)), { title: text.slice(0, 1000) });
  return element(`tr.${stateClass(item.state)}`,
    withAttributes(element("th", stepLink(item.step, String(item.number))), { scope: "row" }),
    element("td.state", element("span", stateMark(item.state), element("span.word", item.state))),
    cell("td.given", item.brief),
    cell("td.outcome", item.result),
    element("td", duration(item.took)),
    element("td.tokens", count(item.tokens)),
    element("td", dollars(item.cost)));
}
