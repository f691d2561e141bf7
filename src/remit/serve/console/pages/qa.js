import { get, path } from "../lib/api.js";
import { h } from "../lib/dom.js";
import { counted, duration, moment } from "../lib/format.js";
import { workspace } from "../lib/session.js";
import { back, badge, block, heading, mark, meta, note, toneOf, when } from "../parts/labels.js";
import { empty, region } from "../parts/states.js";

export function runsPage() {
  const runs = region(
    () => get("/qa", { workspace }),
    (runs) =>
      runs.length
        ? h("ul.rows.card", runs.map(row))
        : empty("qa", "No QA runs yet", "`remit qa run FLOW` plays a flow on a device or in a browser."),
  );
  return [heading("QA", "The runs of this workspace's flows."), runs];
}

function row(run) {
  const title = run.started ? run.flows.map((flow) => flow.name).join(", ") : "Its result can't be read";
  const subject = h(
    "span.subject",
    h("span.title", title),
    meta(h("code", run.id), run.job && `job ${run.job}`, run.started && when(run.started)),
  );
  const figure = h("span.figure", run.started && duration(run.duration_ms));
  return h(
    "li",
    h("a.row", { href: path`#/qa/${run.id}` }, mark(run.status), subject, outcomes(run), figure),
  );
}

function outcomes({ flows }) {
  const statuses = flows.map((flow) => flow.status);
  const count = (status) => statuses.filter((each) => each === status).length;
  return h(
    "span.badges",
    [...new Set(statuses)].sort().map((status) => badge(status, `${count(status)} ${status}`)),
  );
}

export function runPage({ id }) {
  const run = region(
    () => get(path`/qa/${id}`, { workspace }),
    ({ run, job, flows, report }) => [
      heading(
        `Run of ${moment(run.started)}`,
        [
          outcomes(run),
          meta(
            h("code", run.id),
            duration(run.duration_ms),
            job && h("a", { href: path`#/jobs/${job}` }, `Job ${job}`),
            job && h("a", { href: `#/history?job=${encodeURIComponent(job)}` }, "Its history"),
          ),
        ],
        report &&
          h(
            "a.button.primary",
            { href: report, target: "_blank", rel: "noopener noreferrer" },
            "Open the report",
          ),
      ),
      flows.map((flow) => flowView(flow, flows.length === 1)),
    ],
  );
  return [back("#/qa", "QA"), run];
}

function flowView(flow, isOnly) {
  const about = meta(
    h("code", flow.file),
    flow.app,
    flow.device || flow.platform,
    counted(flow.steps.length, "step"),
  );
  const head = h(
    "summary.row",
    mark(flow.status),
    h("span.subject", h("span.title", flow.name), about),
    h("span.figure", duration(flow.duration_ms)),
  );
  const isExplained = flow.steps.some((step) => step.message && flow.message.includes(step.message));
  const why = flow.message && !isExplained && h("li.padded", note(toneOf(flow.status), flow.message));
  return h(
    "details.flow.card",
    { open: isOnly || flow.status !== "passed" },
    head,
    h("ol.rows.compact", why, flow.steps.map(stepView)),
  );
}

function stepView(step) {
  const line = h(
    "div.row",
    mark(step.status),
    h("span.title.mono", step.summary),
    h("span.figure.muted", step.status !== "skipped" && duration(step.duration_ms)),
  );
  const why =
    step.message &&
    note(toneOf(step.status), h("p.verbatim", step.message), h("code", `${step.file}:${step.line}`));
  const crashes = step.crashes.map((crash) => block(h("strong", crash.headline), "\n", crash.text));
  return h(
    "li.nested",
    { vars: { depth: step.depth } },
    line,
    (why || crashes.length > 0) && h("div.stack", why, crashes),
  );
}
