// Puts the page together.

function showHeader() {
  const { calls } = tally(run.root);
  const callsOf = (kind) => calls.filter((call) => WORK[call.kind] === kind).length;
  const used = (name) => run.usage.reduce((sum, agent) => sum + agent[name], 0);
  const reused = calls.filter((call) => call.isReused).length;
  const [first, ...later] = run.segments;
  const date = new Date(first.began * 1000).toLocaleString(undefined, { dateStyle: "medium", timeStyle: "long" });
  const resumes = later.slice(-3).map(({ began, start }, at, shown) => {
    const before = run.segments.at(at - shown.length - 1);
    const pause = Math.max((began - before.began) * 1e6 - (before.end - before.start), 0);
    return ` · resumed at ${duration(start)}, after a pause of ${duration(pause)}`;
  });
  document.title = `${run.name} · ${run.state} · troupe`;
  byId("name").textContent = run.name || "Unnamed workflow";
  byId("run").textContent = run.id;
  byId("status").append(statePill(run.state));
  byId("when").textContent = `Started ${date}${later.length > 3 ? " · …" : ""}${resumes.join("")}`;
  figureList(byId("figures"), [
    ["Time", duration(run.length)],
    ["Steps", count(run.steps.length)],
    ["Model calls", count(callsOf("model") - reused)],
    ["Tool calls", count(callsOf("tool"))],
    ["Tokens", count(used("input") + used("output"))],
    reused > 0 && ["Reused replies", count(reused)],
    (run.usage.length > 0 || reused > 0) && ["Cost", dollars(sumOfCosts(run.usage))],
  ].filter(Boolean));
}

function showUsage() {
  const total = (agent) => agent.input + agent.output;
  const all = run.usage.reduce((sum, agent) => sum + total(agent), 0);
  byId("usage").hidden = run.usage.length === 0;
  for (const agent of run.usage.sort((one, other) => total(other) - total(one))) {
    const share = element("i.model");
    share.style.width = `${(100 * total(agent)) / Math.max(all, 1)}%`;
    const numbers = [agent.calls, agent.input, agent.cached, agent.output, total(agent)];
    byId("usage").querySelector("tbody").append(element("tr",
      withAttributes(element("th", agent.agent), { scope: "row" }),
      element("td", element("div.shares", share)),
      ...numbers.map((number) => element("td", count(number))),
      element("td", dollars(agent.cost))));
  }
}

const failures = findFailures();
showHeader();
showQuestions();
showFailures(failures);
showUsage();
byId("totals").append(...timeShares(tally(run.root)));
byId("output").hidden = !run.output;
byId("output").append(textBlock(run.output));

const itemTable = new ItemTable();
const timeline = new Timeline((node, goThere) => {
  itemTable.follow(node);
  showConversation(node);
  if (!goThere) return;
  byId("conversation").focus({ preventScroll: true });
  byId("conversation").scrollIntoView({ block: "nearest" });
});

function followAddress() {
  const step = run.rows[/^#step-(\d+)$/.exec(location.hash)?.[1]];
  if (step) timeline.reveal(step);
  return step;
}

addEventListener("hashchange", followAddress);
addEventListener("click", ({ target }) => {
  // A link to the current address fires no event, so it is followed here.
  if (target.closest("a.step")?.hash === location.hash) followAddress();
});
addEventListener("keydown", (event) => {
  if (event.key === "Escape" && byId("conversation").contains(event.target)) byId("rows").focus();
  if (event.key !== "/" || event.target.matches("input")) return;
  event.preventDefault();
  byId("filter").focus();
});

if (!followAddress()) {
  const inSight = timeline.lines.map(({ node }) => node);
  const first = [...run.waiting, ...failures.causes, ...failures.inFlight].find(({ step }) => step)?.step ??
    inSight.find((node) => node.kind === "agent" || node.children?.length > WIDE) ?? inSight.at(-1);
  if (first) timeline.select(first);
  else byId("conversation").append(element("p.aside", "No step has started."));
}
