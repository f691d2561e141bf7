import { connect, get, path, Problem, withQuery } from "../lib/api.js";
import { h, update } from "../lib/dom.js";
import { dollars, firstLine } from "../lib/format.js";
import { onEvents } from "../lib/live.js";
import { can, me, workspace } from "../lib/session.js";
import { amount, checkbox, dollarsIn, field, form, textarea } from "../parts/forms.js";
import { icon } from "../parts/icons.js";
import { heading, meta, when } from "../parts/labels.js";
import { empty, failure, loading, region } from "../parts/states.js";
import { Transcript } from "../parts/transcript.js";

const CHATS_AT_ONCE = 25;
const MOST_BYTES = 1_000_000;

export function chatPage({ id, signal }) {
  const transcript = new Transcript();
  const [head, status, problem, buttons] = [
    h("div"),
    h("div.status"),
    h("div.problem"),
    h("div.actions", { tabindex: -1 }),
  ];
  const chat = { id, title: "", model: "", spent_usd: 0, budget_usd: 0, working: false };
  const entersSend = matchMedia("(pointer: fine)").matches; // a phone has no Shift-Enter
  const prompt = textarea(`chat ${id}`, {
    "aria-label": "Message",
    placeholder: "Ask, or describe a change…",
    entersSend,
  });
  const list = chatList(chat);
  let send, sent, lastEnd;
  let position = 0;
  let isReady = false;

  function take(event) {
    position = event.n ?? position;
    chat.spent_usd = event.spent_usd ?? chat.spent_usd;
    if (event.type === "start") {
      Object.assign(chat, {
        id: (transcript.chat = event.chat),
        model: event.model,
        budget_usd: event.budget_usd,
      });
      if (!id && !signal.aborted) history.replaceState(null, "", path`#/chat/${chat.id}`);
    } else if (event.type === "prompt") {
      Object.assign(chat, { title: chat.title || event.text, working: true });
      sent = undefined;
    } else if (event.type === "end") {
      [chat.working, lastEnd] = [false, event];
      takeBack();
    } else if (event.type === "error") {
      chat.working = event.reason === "working";
      update(problem, failure(new Problem(event)));
      takeBack();
    }
    transcript.take(event);
  }

  /** Words that never reached the chat go back into the box. */
  function takeBack() {
    if (sent) prompt.fill([sent, prompt.value].filter(Boolean).join("\n"));
    sent = undefined;
  }

  /** A message may have been lost with the connection, and then no turn would ever end. */
  async function recover() {
    const asked = position;
    const shown = await get(path`/chats/${chat.id}`, { after: position });
    if (position !== asked || shown.chat.working || shown.events.length) return;
    take({ type: "error", error: "The connection was lost.", hint: "The turn has not begun." });
    draw();
  }

  function draw() {
    const about = chat.model && meta(chat.model, `${dollars(chat.spent_usd)} of ${dollars(chat.budget_usd)}`);
    const canGoOn = !chat.working && lastEnd && ["blocked", "cancelled"].includes(lastEnd.state);
    const button = (text, onclick) => h("button", { type: "button", key: text, onclick }, text);
    update(head, heading(firstLine(chat.title, 80) || "Chat", about));
    if (isReady)
      update(status, chat.working ? h("p.working", icon("busy"), "Working…") : !chat.id && introduction());
    update(
      buttons,
      canGoOn && button("Go on", () => attempt(() => say(undefined, new FormData(composer)))),
      chat.working
        ? button("Stop", () => attempt(() => send({ type: "stop" })))
        : h("button.primary", "Send"),
    );
  }

  function attempt(action) {
    try {
      update(problem);
      action();
    } catch (error) {
      update(problem, failure(error));
    }
  }

  function say(words, values) {
    if (!isReady) throw new Problem({ error: "The chat has not loaded." });
    if (chat.working) throw new Problem({ error: "A turn is under way.", hint: "Wait for it, or stop it." });
    const budget = dollarsIn(values.get("budget"));
    const privacy = values.has("local_only") ? "local_only" : undefined;
    const message = {
      type: "say",
      workspace: chat.id ? undefined : workspace,
      prompt: words,
      budget,
      privacy,
      read_only: values.has("read_only") || undefined,
    };
    if (new Blob([JSON.stringify(message)]).size > MOST_BYTES)
      throw new Problem({ error: "The message is over 1 MB." });
    send(message);
    [sent, chat.working] = [words, true];
    if (words) prompt.fill("");
    draw();
    scrollTo(0, document.body.scrollHeight);
  }

  async function open() {
    try {
      update(problem);
      update(status, loading());
      let shown;
      while (id && shown?.events.length !== 0) {
        shown = await get(path`/chats/${id}`, { after: position });
        shown.events.forEach(take);
        Object.assign(chat, shown.chat);
      }
    } catch (error) {
      return update(status, failure(error, h("button", { onclick: open }, "Try again")));
    }
    send = connect(() => withQuery("/chat", { chat: chat.id, after: position }), {
      signal,
      onOpen() {
        if (isReady && chat.working) recover().catch(() => {});
        isReady = true;
        draw();
      },
      onClose() {
        if (!chat.id) take({ type: "error", error: "The connection was lost.", hint: "" });
      },
      onMessage(event) {
        take(event);
        if (event.type !== "writing") draw();
        if (event.type === "prompt" || event.type === "end") list.reload();
      },
    });
  }

  const composer = form(
    "form.composer.card",
    (values) => attempt(() => say(prompt.value, values)),
    prompt,
    h("div.bar", options(), buttons),
  );
  onEvents(
    signal,
    (event) => event.job === chat.id && event.kind === "answer",
    () => transcript.checkApprovals().catch(() => {}),
  );
  followTheEnd(transcript.element, signal);
  draw();
  open();
  if (entersSend) queueMicrotask(() => prompt.focus({ preventScroll: true }));
  const conversation = h(
    "div.conversation",
    head,
    h("h2.hidden", "Conversation"),
    transcript.element,
    status,
    h("div.dock", problem, composer),
  );
  return h(
    "div.chat",
    conversation,
    h("aside.stack", { "aria-label": "Your chats" }, h("a.button", { href: "#/chat" }, "New chat"), list),
  );
}

function introduction() {
  const text = me.limited
    ? "It can use the tools that your token has."
    : `It works on a copy of the files. ${me.flags.confirm || !can.write ? "" : "You see each patch before it is applied. "}Only your token can read this chat.`;
  return empty("chat", "What shall we do?", text);
}

const options = () =>
  h(
    "details",
    h("summary", "Options"),
    h(
      "div.fields",
      field("Budget for the whole chat, in dollars", amount({ placeholder: "unchanged" })),
      can.write && checkbox("Only answer, change nothing", { name: "read_only" }),
      checkbox("Local model only", { name: "local_only" }),
    ),
  );

function chatList(current) {
  let limit = CHATS_AT_ONCE;
  const row = ({ id, title, updated }) => {
    const link = { href: path`#/chat/${id}`, "aria-current": id === current.id };
    return h(
      "li",
      { key: id },
      h("a.row", link, h("span.subject", h("span.title", firstLine(title)), meta(when(updated)))),
    );
  };
  const onclick = () => {
    limit = Math.min(2 * limit, 500);
    list.reload();
  };
  const list = region(
    () => get("/chats", { workspace, limit }),
    (chats) => [
      h("ul.chats", chats.map(row)),
      chats.length === limit && limit < 500 && h("button", { onclick }, "Older chats"),
    ],
  );
  return list;
}

/** While the reader is at the end of the page, they stay there as it grows. */
function followTheEnd(element, signal) {
  let height = 0;
  const observer = new ResizeObserver(() => {
    const wasAtEnd = scrollY + innerHeight >= height - 80;
    height = document.documentElement.scrollHeight;
    if (wasAtEnd && element.childElementCount) scrollTo(0, height);
  });
  observer.observe(element);
  signal.addEventListener("abort", () => observer.disconnect());
}
