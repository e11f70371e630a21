// Known defects: the list, and a page for each.

const defectLink = (name, text = name) => link("defect", { id: name }, text);
const valuesOf = (issues, field) => distinct(issues.map((issue) => issue[field]).filter(Boolean));

const severityTag = (severity, count) =>
  tag(severity ?? "known", count && `${number(count)} `, severity ? WORDS[severity] : "unrated");
const bySeverity = (list) => [...grouped(list.toSorted(byGravity), (defect) => defect.severity)];
const severityTags = (list) =>
  h(
    "span.tags",
    bySeverity(list).map(([severity, alike]) => severityTag(severity, alike.length)),
  );
const describeDefects = (list) =>
  bySeverity(list)
    .map(([severity, alike]) => `${number(alike.length)} ${WORDS[severity] ?? "unrated"}`)
    .join(", ");
const lastSeen = (issues) => distinct(issues.flatMap((issue) => issue.seen));
const remark = (text) => text && h("span.remark", text);
const predicted = (issues) => remark(issues.every((issue) => issue.predicted) && "predicted");

function upstreamLinks(issues) {
  const reports = new Map(
    issues.filter((one) => one.upstream).map((one) => [one.upstream, one.url]),
  );
  const links = [...reports].map(([text, href]) =>
    href ? h("a", { href, rel: "noopener" }, text) : text,
  );
  return joined(links, ", ");
}

function reproducer(name, open) {
  const source = reproducers.get(name);
  if (source === undefined)
    return h("p.muted", "Reproducer: ", h("code", name), " (not in this report)");
  const href = `data:text/plain;charset=utf-8,${encodeURIComponent(source)}`;
  const download = h("a", { href, download: name.split("/").pop() }, "Download");
  return fold(["Reproducer ", h("code", name)], [copyable(source), h("p", download)], open);
}

/** What known issues with one name say of their defect. */
function defectFacts(issues, { open = false, more = [] } = {}) {
  const ranges = issues.map((issue) =>
    Object.entries(issue.versions)
      .map((pair) => pair.join(" "))
      .join(", "),
  );
  return [
    valuesOf(issues, "why").map((why) => h("p", why)),
    facts([
      ["Owner", valuesOf(issues, "owner").join(", ")],
      [
        "Severity",
        valuesOf(issues, "severity").map((one) =>
          h("div", severityTag(one), h("span.muted", ` ${MEANINGS[one]}.`)),
        ),
      ],
      [
        "Predicted",
        predicted(issues) && "Read from the driver's source, and left out of the counts",
      ],
      ["Rule", joined(valuesOf(issues, "rule").map(ruleLink), ", ")],
      ["Upstream", upstreamLinks(issues)],
      ["Versions", distinct(ranges.filter(Boolean)).join("; ")],
      ["Last seen on", lastSeen(issues).map((line) => h("div", line))],
      [
        "Shows as",
        distinct(issues.map((i) => i.status + (i.intermittent ? " (at times)" : ""))).join(", "),
      ],
      // The file is that of the layer at fault, which need not be the driver.
      ["Recorded in", valuesOf(issues, "origin").join(", ")],
      ...more,
    ]),
    valuesOf(issues, "repro").map((name) => reproducer(name, open)),
  ];
}

function defectCases(defect, column) {
  const { counts, state } = column.defects.get(defect.name);
  const href = address("cases", { defect: defect.name, adapter: column.name });
  const size = plural(sum(Object.values(counts)), "case");
  return h("span.where", h("a", { href, title: describeCounts(counts) }, size), remark(state));
}

const defectTitle = ({ name, issues }) => [
  h("b", defectLink(name, issues[0].id || issues[0].why || name)),
  " ",
  predicted(issues),
  issues[0].id && h("div", issues[0].why),
];

const references = (issues) =>
  h(
    "div.references",
    joined(
      [...valuesOf(issues, "rule").map(ruleLink), ...upstreamLinks(issues).map(([, one]) => one)],
      " · ",
    ),
  );

/** With a `column`, the table is about that adapter alone. */
function defectTable(list, step, column) {
  const place = (name) => (one) => {
    const href = address("cases", { defect: name, adapter: one.name });
    const { counts, state } = one.defects.get(name);
    return h("a.quiet", { href, title: describeCounts(counts) }, one.name, " ", remark(state));
  };
  const row = (defect) =>
    cells(
      [defectTitle(defect), references(defect.issues)],
      severityTag(defect.severity),
      h(
        "div.stack.owners",
        defect.owners.map((owner) => link("defects", { owner }, owner)),
      ),
      column
        ? defectCases(defect, column)
        : h("div.stack.places", defect.columns.map(place(defect.name))),
    );
  const headings = ["Defect", "Severity", "Owner", column ? "Shown by" : "Adapters"];
  return table({ label: "Known defects", headings, items: list, row, step });
}

const DEFECT_ORDERS = new Map([
  ["", () => 0],
  ["owner", (a, b) => a.owners[0].localeCompare(b.owners[0])],
  ["name", (a, b) => a.name.localeCompare(b.name)],
]);

function defectResults({ q, adapter, owner, severity, sort = "" }) {
  const matches = searchFor(q);
  const found = [...defects.values()]
    .filter(
      (defect) =>
        (!adapter || defect.columns.some((column) => column.name === adapter)) &&
        (!owner || defect.owners.includes(owner)) &&
        (!severity || (defect.severity ?? "known") === severity) &&
        matches(defectText(defect)),
    )
    .sort(DEFECT_ORDERS.get(sort) ?? DEFECT_ORDERS.get(""));
  if (!found.length)
    return empty(defects.size ? "No defect matches." : "No result matched a known issue.");
  const counted = found.filter((defect) => defect.counted);
  const rest = found.length - counted.length;
  return [
    h(
      "div.under",
      h(
        "span",
        { role: "status" },
        plural(counted.length, "defect"),
        rest > 0 && `, and ${number(rest)} shown but not counted`,
      ),
      severityTags(counted),
    ),
    defectTable(found, 200),
  ];
}

const severityChoice = (settings) =>
  choice(settings, "severity", [
    ["", "All severities"],
    ...SEVERITIES.map((one) => [one, isSeverity(one) ? WORDS[one] : "unrated"]),
  ]);

function defectsView(settings) {
  const owners = distinct([...defects.values()].flatMap((defect) => defect.owners)).sort();
  const controls = [
    searchBox(settings, "Search defects"),
    choice(settings, "owner", [["", "All owners"], ...owners.map((owner) => [owner, owner])]),
    severityChoice(settings),
    adapterChoice(settings),
    choice(settings, "sort", [
      ["", "The worst first"],
      ["owner", "By owner"],
      ["name", "By name"],
    ]),
  ];
  return [
    h("h1", "Known defects"),
    h(
      "p.lead",
      "The owner is the component at fault, which need not be the driver that it shows on.",
    ),
    filtered("defects", settings, controls, defectResults),
  ];
}

const adapterChoice = (settings) =>
  choice(settings, "adapter", [["", "All adapters"], ...columns.map(({ name }) => [name, name])]);

function defectView({ id }) {
  const defect = defects.get(id);
  if (!defect) return notFound("defect", id);
  const code = (field) =>
    joined(
      valuesOf(defect.issues, field).map((text) => h("code", text)),
      ", ",
    );
  const values = distinct(defect.issues.flatMap((issue) => issue.values));
  const more = [
    ["Signature", code("signature")],
    ["Wrong values", values.map((text) => h("div", h("code", text)))],
  ];
  const row = (column) =>
    cells(driverLink(column), column.driver_version, defectCases(defect, column));
  return [
    h("p.crumbs", link("defects", {}, "Known defects")),
    h("h1", defect.name),
    h("div.card", defectFacts(defect.issues, { open: true, more })),
    section(
      "In these runs",
      table({
        label: "Adapters",
        headings: ["Adapter", "Driver version", "Cases"],
        items: defect.columns,
        row,
      }),
    ),
  ];
}
