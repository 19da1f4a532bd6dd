// Reads the run, once, from the JSON that page.cpp writes. Times are in microseconds.

/** How the time that an entry of each kind works is counted and coloured. */
const WORK = { model: "model", tool: "tool", command: "tool", function: "tool" };

const run = readRun(JSON.parse(document.getElementById("data").textContent));

/** A text is a string, or [start, bytes left out, end]. This gives a string. */
function plain(text) {
  return typeof text === "string" ? text : `${text[0]} … ${text[2]}`;
}

function readRun(data) {
  const { texts } = data;
  const word = (id) => plain(texts[id]);
  const segments = data.segments.map(([began, start, end]) => ({ began, start, end }));
  const state = word(data.state);
  const id = word(data.id);
  const latest = segments.at(-1);
  const openState = (start) =>
    state === "running" && start >= latest.start ? "running" : "interrupted";

  const readEntry = (step, [kind, start, length, worked, ended, name, text, more, images]) => ({
    step,
    kind,
    start,
    sent: start + length - Math.max(worked, 0),
    end: start + length,
    wasSent: worked >= 0,
    isOpen: ended === 0,
    state: word(ended) || openState(start),
    name: texts[name],
    text: texts[text],
    tokens: kind === "model" ? more : [0, 0],
    // A request that was never answered has no usage, and so costs nothing.
    cost: kind === "model" && word(ended) === "succeeded" ? more[2] : 0,
    isReused: kind === "model" && more[3] === 1,
    args: kind !== "model" && more ? more.map(([key, value]) => [word(key), texts[value]]) : [],
    images: images?.map((at) => data.images[at]),
  });

  const root = newStep(null, "", "run");
  const rows = [];
  const sandboxes = [];
  for (const [above, label, kind, agent, entries] of data.rows) {
    const step = newStep(rows[above] ?? root, word(label), word(kind));
    step.index = rows.push(step) - 1;
    step.agent = word(agent);
    settle(step, entries.map((entry) => readEntry(step, entry)));
    (step.kind === "sandbox" ? sandboxes : step.parent.children).push(step);
  }
  const steps = rows.filter((step) => step.kind !== "sandbox");
  for (const step of [root, ...steps]) putInWrittenOrder(step.children);
  addSandboxes(root, sandboxes, id);

  return {
    id,
    state,
    name: word(data.name),
    error: texts[data.error],
    output: texts[data.output],
    segments,
    length: Math.max(latest.end, 1),
    root,
    rows,
    steps,
    warnings: data.warnings.map(([row, text]) => ({ step: rows[row], text: texts[text] })),
    waiting: data.waiting.map(([row, question, text]) => ({ step: rows[row], id: word(question), text: texts[text] })),
    usage: data.usage.map(([agent, calls, input, output, cached, cost]) => (
      { agent: word(agent), calls, input, output, cached, cost: cost ?? (calls + input + output > 0 ? null : 0) })),
  };
}

function newStep(parent, label, kind) {
  const colon = kind === "sandbox" ? -1 : label.indexOf(":");
  return {
    parent,
    kind,
    label,
    path: parent?.path ? `${parent.path}/${label}` : label,
    place: label.slice(0, Math.max(colon, 0)),
    title: label.slice(colon + 1),
    state: "succeeded",
    children: [],
    entries: [],
    lives: [],
    calls: [],
  };
}

function settle(step, entries) {
  step.entries = entries;
  step.lives = entries.filter((entry) => entry.kind === "life");
  step.calls = entries.filter((entry) => !["life", "prompt", "question", "answer", "warning"].includes(entry.kind));
  step.took = step.lives.reduce((sum, life) => sum + life.end - life.start, 0);
  for (const life of step.lives) {
    step.isRecalled = life.state === "recalled";
    if (!step.isRecalled) step.state = life.state;
    else if (step.state !== "skipped") step.state = life.text ? "skipped" : "succeeded";
  }
}

/** Branches start in any order, but their places are numbered. */
function putInWrittenOrder(steps) {
  const numbers = new Map(steps.map((step) => [step, /^(?:\[(\d+)\]|(\d+)$)/.exec(step.place)]));
  if (![...numbers.values()].every(Boolean)) return;
  const number = (step) => numbers.get(step)[1] ?? numbers.get(step)[2];
  steps.sort((one, other) => number(one) - number(other));
}

function addSandboxes(root, sandboxes, id) {
  for (const each of sandboxes) each.title = each.title.replace(`troupe-${id}-`, "");
  if (sandboxes.length <= 3) return void root.children.unshift(...sandboxes);
  const group = newStep(root, "sandboxes", "");
  group.children = sandboxes;
  for (const each of sandboxes) each.parent = group;
  root.children.unshift(group);
}

/** A cost is null if it is unknown, and then so is any sum that it is part of. */
function sumOfCosts(parts) {
  return parts.some(({ cost }) => cost === null) ? null : parts.reduce((sum, { cost }) => sum + cost, 0);
}

/** The calls of a step and of all beneath it, and their sums. */
function tally(step) {
  if (step.tally) return step.tally;
  const sums = { calls: [], model: 0, tool: 0, waiting: 0, provisioning: 0, tokens: 0, failed: 0 };
  const visit = (each) => {
    if (each.state === "failed" && each.children.length === 0) sums.failed += 1;
    for (const call of each.calls) {
      if (call.kind === "delegation") continue; // Its time is that of a step beneath.
      sums.calls.push(call);
      sums.waiting += call.sent - call.start;
      sums[WORK[call.kind] ?? "provisioning"] += call.end - call.sent;
      sums.tokens += call.tokens[0] + call.tokens[1];
    }
    each.children.forEach(visit);
  };
  visit(step);
  sums.cost = sumOfCosts(sums.calls);
  return (step.tally = sums);
}
