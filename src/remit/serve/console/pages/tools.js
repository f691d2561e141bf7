import { get, path } from "../lib/api.js";
import { h } from "../lib/dom.js";
import { counted } from "../lib/format.js";
import { workspace } from "../lib/session.js";
import { back, badge, block, heading, json, meta, note, sentence, table } from "../parts/labels.js";
import { empty, region } from "../parts/states.js";

const MOST_SHOWN = 100;
const PROVENANCE = {
  declared: "Declared: it comes from the app's own contract.",
  inferred:
    "Inferred: remit worked it out, and it may be wrong. `--strict` refuses it until `remit doctor --write` verifies it.",
  verified: "Verified: it was checked against the running app.",
};

export function toolsPage() {
  const label = "Search by name, app, route or provenance";
  const search = h("input.search", {
    type: "search",
    "aria-label": label,
    placeholder: label,
    oninput: () => list.redraw(),
  });
  const list = region(
    () => get("/tools", { workspace }),
    (tools) => {
      search.hidden = !tools.length;
      if (!tools.length)
        return empty(
          "tools",
          "No tools yet",
          "`remit sync` makes tools from an app's OpenAPI document, database or source.",
        );
      const wanted = search.value.toLowerCase().split(/\s+/);
      const found = tools.filter((tool) =>
        wanted.every((word) => Object.values(tool).join(" ").toLowerCase().includes(word)),
      );
      if (!found.length) return empty("tools", "No tool matches");
      const rest =
        found.length > MOST_SHOWN ? `. These are the first ${MOST_SHOWN}; search for the others.` : "";
      return [
        h("p.muted", { role: "status" }, counted(found.length, "tool"), rest),
        h("ul.rows.card", found.slice(0, MOST_SHOWN).map(row)),
      ];
    },
  );
  return [heading("Tools", "What the synced apps offer, and how remit knows of it."), search, list];
}

const route = (tool) => h("code", tool.route ?? `${tool.method} ${tool.path}`);
const badges = (tool) =>
  h(
    "span.badges",
    tool.deprecated && badge("warned", "deprecated"),
    badge(tool.category),
    badge(tool.provenance),
  );

function row(tool) {
  const subject = h("span.subject", h("span.title", tool.name), meta(tool.app, route(tool), tool.summary));
  return h("li", { key: tool.name }, h("a.row", { href: path`#/tools/${tool.name}` }, subject, badges(tool)));
}

export function toolPage({ id }) {
  const tool = region(
    () => get(path`/tools/${id}`, { workspace }),
    (tool) => [
      heading(tool.name, [badges(tool), meta(tool.app, route(tool))]),
      note(
        { inferred: "warn", verified: "good" }[tool.provenance] ?? "quiet",
        sentence(PROVENANCE[tool.provenance]),
      ),
      (tool.description || tool.summary) && h("p.verbatim", tool.description || tool.summary),
      h("h2", "Arguments"),
      argumentsView(tool.input_schema),
      h("details", h("summary", "JSON Schema"), block(json(tool.input_schema))),
    ],
  );
  return [back("#/tools", "Tools"), tool];
}

function argumentsView(schema) {
  const rows = [...argumentRows(schema, "")];
  return rows.length
    ? h("div.card", table(["Name", "Type", "Required", "About"], rows))
    : h("p.muted", "It takes none.");
}

function* argumentRows({ properties, required }, prefix) {
  for (const [name, schema] of Object.entries(properties ?? {})) {
    const { type = "", description = "" } = schema ?? {};
    const isRequired = Array.isArray(required) && required.includes(name);
    yield [
      h("code", prefix + name),
      [type].flat().join(" or "),
      isRequired ? "yes" : "no",
      String(description),
    ];
    if (schema && !prefix) yield* argumentRows(schema, `${name}.`);
  }
}
