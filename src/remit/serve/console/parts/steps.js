// A job's events as a list of steps. An outcome completes the action that it refers to.

import { exact, h } from "../lib/dom.js";
import { dollars, duration, moment, who, words } from "../lib/format.js";
import { block, facts, json, mark, sentence } from "./labels.js";

const HOUSEKEEPING = ["read", "notify", "prepare"];

export class Steps {
  list = [];
  steerers = [];
  position = 0;
  #unfinished = new Map();

  take(event) {
    const { seq, kind, facts } = event;
    this.position = seq;
    if (kind === "action") this.#begin(event);
    else if (kind === "outcome") this.#finish(event);
    else if (kind === "notice") this.list.push({ ...event, status: "warned" });
    else if (kind === "question") this.list.push({ ...event, status: "ask", text: `asked: ${event.text}` });
    else if (kind === "check") this.list.push({ ...event, status: "result" });
    else if (kind === "crash") this.list.push({ ...event, status: "warned", text: "its process died" });
    else if (kind === "job" && facts.state) this.#cutOff();
  }

  #begin(event) {
    const { initiator, action, status } = event.facts;
    if (initiator === "remit" && HOUSEKEEPING.includes(action)) return;
    if (initiator === "browser" && !status) return; // a page makes hundreds of connections
    const isPersons = initiator === "user" || initiator.startsWith("token:");
    if (status === "waiting") return; // its question is a step
    if (isPersons && ["submit", "follow"].includes(action)) this.steerers.push(initiator);
    const step = {
      ...event,
      status: status ?? "running",
      text: isPersons ? `${who(initiator)}: ${action}` : event.text,
    };
    this.list.push(step);
    if (!status) this.#unfinished.set(event.seq, step);
  }

  #finish({ ref, usd, facts }) {
    const step = this.#unfinished.get(ref) ?? this.list.findLast((each) => each.seq === ref);
    if (step)
      Object.assign(step, { status: facts.status, usd: step.usd + usd, facts: { ...step.facts, ...facts } });
    this.#unfinished.delete(ref);
  }

  #cutOff() {
    for (const step of this.#unfinished.values()) step.status = "unknown";
    this.#unfinished.clear();
  }
}

export const stepsView = (steps) => h("ol.rows.card.compact", steps.map(stepView));

function stepView({ seq, time, status, text, usd, facts: known }) {
  const ending = known.exit_code
    ? `exit ${known.exit_code}`
    : !["ok", "running", "result", "warned", "ask"].includes(status) && words(status);
  const line = h(
    "summary.row",
    mark(status),
    h("span.title.mono", { class: known.action === "model" && "muted" }, text),
    ending && h("span.muted", ending),
    usd > 0 && status !== "running" && h("span.figure", dollars(usd)),
    h("span.figure.muted", known.duration_ms != null && duration(known.duration_ms)),
  );
  const about = facts({
    Time: moment(time),
    Category: known.category,
    Why: known.why && sentence(known.why),
    Error: known.error,
  });
  const whole = known.arguments ? json(known.arguments) : (known.text ?? known.summary ?? text);
  return h(
    "li",
    { key: seq },
    h("details", line, h("div.stack", about, whole !== "{}" && block(exact(whole)))),
  );
}
