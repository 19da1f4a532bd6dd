// Shows what the selected step was given, said and did.

const ENTRIES_AT_ONCE = 100;

function showConversation(node) {
  const step = isCall(node) ? node.step : node;
  const panel = byId("conversation");
  const said = element("div.said");
  const cards = new Map();
  const entries = inTellingOrder(step);
  appendSome(said, entries, ENTRIES_AT_ONCE + Math.max(entries.indexOf(node), 0), (entry) => {
    cards.set(entry, entryCard(entry));
    return cards.get(entry);
  });
  if (["agent", "run"].includes(step.kind) && step.calls.length > 0 && !entries.some(({ kind }) => kind === "prompt"))
    said.prepend(element("p.aside", `The journal does not hold its ${step.kind === "run" ? "command" : "prompt"}.`));
  if (step.children.length > 0) said.append(branchSummary(step));
  panel.replaceChildren(stepHeading(step), said);
  const chosen = cards.get(node);
  chosen?.classList.add("chosen");
  panel.scrollTop = chosen ? chosen.offsetTop - 80 : 0;
}

/** Each start of the step is told of after what it did, if there is something to tell. */
function inTellingOrder(step) {
  const told = [];
  let life;
  const endLife = () => life && (life.text || life.state !== "succeeded") && told.push(life);
  for (const entry of step.entries) {
    if (entry.kind !== "life") told.push(entry);
    else {
      endLife();
      life = entry;
    }
  }
  endLife();
  return told;
}

function stepHeading(step) {
  const sums = tally(step);
  const facts = [
    step.kind,
    step.agent !== step.title && step.agent,
    step.lives.length > 0 && duration(step.took),
    sums.tokens > 0 && counted(sums.tokens, "token"),
    sums.cost > 0 && dollars(sums.cost),
  ];
  const heading = element("div.heading",
    element("div.title", element("h2", step.title), statePill(step.state)),
    element("p.quiet", element("code.path", step.path), facts.filter(Boolean).join(" · ")));
  if (sums.model + sums.tool + sums.waiting > 0) heading.append(element("div.totals", ...timeShares(sums)));
  return heading;
}

function card(kind, title, note, ...body) {
  return element(`article.${kind}`, element("h3", element("span", title), element("span.quiet", note)), ...body);
}

function entryCard(entry) {
  if (entry.kind === "life") return endingCard(entry);
  if (entry.kind === "warning") return card("warning", "Warning", "", textBlock(entry.text));
  if (entry.kind === "question") return card("warning", "Question", plain(entry.name), textBlock(entry.text));
  if (entry.kind === "answer") return element("p.aside", `Question ${plain(entry.name)} was ${plain(entry.text)}.`);
  if (entry.kind !== "prompt") return callCard(entry);
  if (entry.step.kind !== "agent") return card("prompt", "Command", "", textBlock(entry.text));
  const persona = entry.name && element("details.persona",
    element("summary", "Persona", element("span.hint", plain(entry.name).slice(0, 120))),
    textBlock(entry.name, "pre.prose"));
  return element("div", persona, card("prompt", "Prompt", "", textBlock(entry.text, "pre.prose"), gallery(entry.images)));
}

function endingCard(life) {
  if (life.text && ["failed", "skipped"].includes(life.state))
    return card("failed", life.state === "skipped" ? "Skipped after a failure" : "Error",
      "", textBlock(life.text));
  const words = {
    recalled: "On resuming, its result was recalled and nothing was run again.",
    interrupted: "The run was interrupted here.",
    waiting: "The run stopped here to wait for an answer.",
    running: "It was still running when this report was written.",
  };
  return element("p.aside", words[life.state] ?? `It was ${life.state}.`);
}

function callCard(call) {
  const isAnswered = call.state === "succeeded";
  const isReply = call.kind === "model" && isAnswered;
  const title = {
    model: !isReply ? "Model request" : call.text ? "Reply" : "Reply, with no text",
    command: call.text ? "Output" : isAnswered ? "No output" : "Its command",
    backoff: "Back-off before a retry",
  }[call.kind] ?? callName(call);
  const { calls } = call.step;
  const repeatsAnError = call.kind === "backoff" && calls[calls.indexOf(call) - 1]?.text === call.text;
  const [input, output] = call.tokens;
  const note = [
    call.kind === "model" && plain(call.name),
    input + output > 0 && `${count(input)} in, ${count(output)} out`,
    call.cost > 0 && dollars(call.cost),
    call.isReused && "reused",
    !isAnswered && call.state,
    callTimes(call),
  ].filter(Boolean).join(" · ");
  const args = element("dl.arguments");
  for (const [name, value] of call.args)
    args.append(element("dt", name || "arguments"), element("dd", textBlock(value)));
  return card(call.state === "failed" ? "failed" : callColour(call), title, note,
    call.args.length > 0 && args,
    call.text && !repeatsAnError && textBlock(call.text, isReply ? "pre.prose" : "pre.result"),
    gallery(call.images));
}

function branchSummary(step) {
  const states = new Map();
  for (const { state } of step.children) states.set(state, (states.get(state) ?? 0) + 1);
  const slowest = [...step.children].sort((one, other) => other.took - one.took);
  const line = (child) => element("div.branch", stateMark(child.state),
    stepLink(child, child.place ? `${child.place}:${child.title}` : child.title),
    element("span.took", duration(child.took)));
  return card("branches", "Inside it, slowest first",
    [...states].map(([state, number]) => `${count(number)} ${state}`).join(" · "),
    appendSome(element("div"), slowest, 10, line));
}
