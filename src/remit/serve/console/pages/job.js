import { get, path, withQuery } from "../lib/api.js";
import { exact, h, lasting, update } from "../lib/dom.js";
import { counted, firstLine, who } from "../lib/format.js";
import { onEvents } from "../lib/live.js";
import { withinThatOf } from "../lib/session.js";
import { approvalCards, changesApprovals } from "../parts/approval.js";
import { diffView } from "../parts/diff.js";
import { followUp, isOpen, jobActions, maySteer } from "../parts/job_actions.js";
import { jobFacts, standing } from "../parts/job_facts.js";
import { back, heading, meta, note, sentence, table, toneOf, when } from "../parts/labels.js";
import { prose, runsIn } from "../parts/markdown.js";
import { empty, region } from "../parts/states.js";
import { Steps, stepsView } from "../parts/steps.js";
import { tabList } from "../parts/tabs.js";

const EVENTS_AT_ONCE = 500;
const STEPS_AT_ONCE = 200;
const SECRET =
  "The change holds a secret, so it has not reached your repository. Unblock has the job remove it, or lets an approver dismiss a false finding.";

export function jobPage({ id, signal }) {
  const steps = new Steps();
  let cardsFor = approvalCards();
  const panel = lasting(h("div.stack", { role: "tabpanel", id: "panel" }));
  const work = lasting(h("div.stack"));
  const aside = lasting(h("aside.card.stack", { "aria-label": "Cost and facts" }));
  const columns = lasting(h("div.columns", work, aside));
  const follow = followUp(id);
  let job, results, waiting, chosenTab, changes, reviewed;
  let shownSteps = STEPS_AT_ONCE;
  let [areResultsStale, areChangesStale] = [true, false];

  async function load() {
    const fresh = await get(path`/jobs/${id}`);
    let isStale = areResultsStale;
    let isFull = true;
    while (isFull) {
      const events = await get(path`/jobs/${id}/events`, { after: steps.position, limit: EVENTS_AT_ONCE });
      for (const event of events) steps.take(event);
      isStale ||= events.some((event) => ["job", "check"].includes(event.kind) || changesApprovals(event));
      areChangesStale ||= events.some(mayChangeFiles);
      [isFull, areResultsStale] = [events.length === EVENTS_AT_ONCE, isStale];
    }
    if (isStale) {
      const parts = [path`/jobs/${id}/report`, path`/jobs/${id}/prose`, "/approvals"];
      const [{ tests }, trees, approvals] = await Promise.all(parts.map((address) => get(address)));
      [results, waiting] = [{ tests, ...trees }, approvals.filter((each) => each.job === fresh.id)];
      areResultsStale = false;
    }
    areChangesStale ||= fresh.commit !== job?.commit;
    job = fresh;
  }

  function changesView() {
    if (!job.tree && job.report) return empty("quiet", "No changes");
    if (areChangesStale) changes?.reload();
    areChangesStale = false;
    let shown;
    return (changes ??= region(
      async () => {
        const { commit } = job;
        const { diff } = await get(path`/jobs/${id}/diff`).catch(noChanges);
        if (diff !== shown?.diff) shown = { diff, view: diff ? diffView(diff) : null };
        reviewed = commit;
        return shown.view;
      },
      (view) => view ?? empty("quiet", "No changes yet"),
    ));
  }

  function stepsPanel() {
    const earlier = steps.list.length - shownSteps;
    const onclick = () => {
      shownSteps += STEPS_AT_ONCE;
      page.redraw();
    };
    const more = earlier > 0 && h("button.rest", { onclick }, `Show earlier (${counted(earlier, "step")})`);
    return [more, stepsView(steps.list.slice(-shownSteps))];
  }

  function render() {
    const panels = {
      Changes: changesView,
      Steps: stepsPanel,
      Tests: () => [
        testsView(results.tests),
        h(
          "div.actions",
          runsIn(results.report).map((run) => runLink(run, job)),
        ),
      ],
      Report: () =>
        results.report.length ? h("div.card.padded", prose(results.report.slice(1))) : noReport(),
    };
    const tab = chosenTab ?? (job.tree && !isOpen(job) ? "Changes" : "Steps");
    const counts = { Steps: steps.list.length, Tests: results.tests.length };
    const choose = (name) => {
      chosenTab = name;
      page.redraw();
    };
    const tabs = tabList(
      Object.keys(panels).map((name) => [name, counts[name]]),
      tab,
      choose,
    );
    if (!isOpen(job)) cardsFor = approvalCards(); // answered ones would push its result out of sight
    const hasAnswer = results.answer.length > 0 && !isOpen(job);
    panel.setAttribute("aria-labelledby", `tab-${tab}`);
    update(panel, panels[tab]());
    update(
      work,
      job.task.trim() !== firstLine(job.task, 120) &&
        h("details.task", h("summary", "The whole task"), h("p.verbatim", job.task)),
      trouble(job),
      isOpen(job) && cardsFor(waiting),
      hasAnswer &&
        h("section.answer.card.padded", h("h2.caption", "The model's reply"), prose(results.answer)),
      tabs,
      panel,
      maySteer(job) && follow,
    );
    update(aside, jobFacts(job));
    const about = [
      h("span.badges", { role: "status" }, standing(job)),
      meta(h("code", job.id), who(job.initiator), when(job.created)),
    ];
    const actions = jobActions(job, {
      reviewed: () => reviewed,
      steerers: [job.initiator, ...steps.steerers],
    });
    return [heading(firstLine(job.task, 120), about, actions), columns];
  }

  // Someone who has begun to read the steps isn't moved on to the diff when the job ends.
  panel.addEventListener(
    "focusin",
    () => (chosenTab ??= work.querySelector("[aria-selected=true]").id.slice(4)),
  );
  const page = region(load, render);
  onEvents(signal, (event) => event.job?.startsWith(id), page.reload);
  return [back("#/jobs", "Jobs"), page];
}

const mayChangeFiles = ({ kind, facts }) => kind === "job" || (kind === "action" && facts.action === "model");

function noChanges(error) {
  if (error.reason === "no_changes") return { diff: "" };
  throw error;
}

const runLink = ({ id, side }, job) =>
  h(
    "a.button",
    { href: withQuery(`#/qa/${id}`, withinThatOf(job)) },
    side === "base" ? "Flows before the job" : "Flows with its change",
  );

const noReport = () => empty("quiet", "No report yet", "It is written when the job stops.");

function trouble({ state, reason, detail, findings }) {
  if (!detail || reason === "approval") return null;
  const places = findings.map(({ kind, path, line }) =>
    h("li", `${kind} at `, h("code", exact(`${path}:${line}`))),
  );
  const text = findings.length ? SECRET : detail;
  return note(toneOf(state), h("p", sentence(text)), places.length > 0 && h("ul", places));
}

function testsView(runs) {
  if (!runs.length) return empty("qa", "No test runs");
  const rows = runs.map(({ on, step, summary, cached, time }) => [
    on.startsWith("base") ? "Before the job" : "With its change",
    [step || "tests", cached && h("span.muted", " (from an earlier job)")],
    summary,
    when(time),
  ]);
  return h("div.card", table(["On", "Step", "Result", "When"], rows));
}
