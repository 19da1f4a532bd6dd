// Finds and shows what went wrong, which comes first on the page.

/** Returns lists of {step, text}. A failure of the run itself has no step. */
function findFailures() {
  const lastStart = run.segments.at(-1).start;
  const deepest = (test) => run.rows.filter((step) => test(step) && !step.children.some(test));
  const endedLately = (state) => (step) => step.state === state && step.lives.at(-1)?.start >= lastStart;
  const wasOvercome = (step) =>
    step !== run.root && (["succeeded", "skipped"].includes(step.state) || wasOvercome(step.parent));

  const causes = ["succeeded", "waiting"].includes(run.state) ? [] : deepest(endedLately("failed"))
    .filter((step) => !wasOvercome(step))
    .sort((one, other) => one.lives.at(-1).end - other.lives.at(-1).end)
    .map((step) => failureIn(step.lives.at(-1)));
  const isCause = new Set(causes.map(({ entry }) => entry));

  // A run's error usually repeats the error of the step that caused it.
  const repeats = ({ entry }) => plain(run.error).includes(plain(entry.text).slice(0, 100));
  if (run.error && run.state !== "waiting" && !causes.some(repeats)) causes.push({ text: run.error });

  const isFailure = (entry) => entry.text && !isCause.has(entry) &&
    (entry.kind === "backoff" || entry.kind === "life" && ["failed", "skipped"].includes(entry.state));
  const hasError = (step) => step.lives.some((life) => life.text && life.state !== "cancelled");
  const overcome = run.rows.filter((step) => !step.children.some(hasError))
    .flatMap((step) => step.entries.filter(isFailure).map(failureIn));

  const stoppedAs = run.state === "failed" && isCause.size === 0 ? "cancelled" : run.state;
  const inFlight = ["interrupted", "running", "cancelled"].includes(stoppedAs)
    ? deepest(endedLately(stoppedAs)).map((step) => ({ step, text: describeActivity(step) })).filter(({ text }) => text)
    : [];
  return { causes, inFlight, overcome };
}

/** Drops the step's path from an error, so that the same error in many branches is shown once. */
function failureIn(entry) {
  const { step, text } = entry;
  const prefix = `step ${step.path} failed: `;
  const cut = (start) => (start.startsWith(prefix) ? start.slice(prefix.length) : start);
  return { step, entry, text: typeof text === "string" ? cut(text) : [cut(text[0]), text[1], text[2]] };
}

function describeActivity(step) {
  const { start, end } = step.lives.at(-1);
  const call = step.calls.findLast((each) => each.start >= start &&
    (each.kind === "backoff" ? each.end === end : each.isOpen || each.state === "cancelled"));
  if (!call) return step.kind === "sandbox" ? "" : "Between calls";
  const name = call.kind === "tool" ? callName(call) : "its command";
  return {
    model: call.wasSent ? "The model was answering" : "Waiting for its turn at the model",
    approval: "Waiting for approval",
    delegation: "Waiting for its delegate",
    backoff: "Waiting to retry",
    provisioning: "Provisioning",
    function: "Running its function",
  }[call.kind] ?? (call.wasSent ? `Running ${name}` : `Waiting to run ${name}`);
}

function failureList(failures, textSpec) {
  const groups = new Map();
  for (const { step, text } of failures) {
    if (!groups.has(plain(text))) groups.set(plain(text), { text, steps: new Set() });
    if (step) groups.get(plain(text)).steps.add(step);
  }
  return appendSome(element("div"), [...groups.values()], 4, ({ text, steps }) => element("div.trouble",
    steps.size > 0 && appendSome(element("div.links"), [...steps], 4, (step) => stepLink(step)),
    textBlock(text, textSpec)));
}

function showQuestions() {
  const question = ({ step, id, text }) => element("div.trouble",
    step && element("div.links", stepLink(step)),
    textBlock(text),
    ...["approve", "deny"].map((answer) => element("code.command", `troupe resume ${run.id} --${answer} ${id}`)));
  if (run.waiting.length > 0) addTrouble("questions", "Waiting for an answer", run.waiting, appendSome(element("div"), run.waiting, 4, question));
}

function addTrouble(id, title, { length }, list) {
  byId("troubles").append(withAttributes(
    element("details.card", element("summary", element("h2", title), element("span.badge", count(length))), list),
    { id, open: id === "overcome" ? undefined : "" }));
}

function showFailures({ causes, inFlight, overcome }) {
  const add = (id, failures, title, textSpec) => failures.length > 0 &&
    addTrouble(id, title, failures, failureList(failures, textSpec));
  const when = { running: "when this report was written", interrupted: "when the run was interrupted" };
  add("failures", causes, run.state === "cancelled" ? "Why it stopped" : "What failed", "pre");
  add("in-flight", inFlight, `In flight ${when[run.state] ?? "when the run was stopped"}`, "pre.prose");
  add("warnings", run.warnings, "Warnings", "pre.prose");
  add("overcome", overcome, "Failures that the run went on from", "pre");
}
