// Suites by adapters.

function matrixCell(counts, suite, column) {
  const parts = gradeCounts(counts);
  if (!parts.length) return h("td.cell.na", { title: MEANINGS.na }, h("span", "n/a"));
  const [[worst]] = parts;
  const href = address("cases", { suite: suite?.name, adapter: column.name });
  const notRun = column.defectsNotRun.get(suite?.name ?? null);
  const remark = notRun ? `; ${plural(notRun, "known defect")} not run` : "";
  const where = `${suite?.name ?? "All suites"} on ${column.name}`;
  const label = `${where}: ${describeCounts(counts)}${remark}`;
  const shown = parts.map(([grade, count]) =>
    h(
      `span.count.${classOf(grade)}`,
      symbol(grade),
      h("span.amount", number(count)),
      grade === worst && h("span.word", ` ${WORDS[grade]}`),
    ),
  );
  return h(
    `td.cell.${classOf(worst)}`,
    h(
      "a",
      { href, title: label, "aria-label": label },
      h("span.counts", shown),
      bar(counts),
      Boolean(notRun) && h("span.corner"),
    ),
  );
}

/** A layer's defects show in each of its columns, so this row says what is the driver's alone. */
function ownDefectsRow() {
  const cell = (column) => {
    const own = defectsOn(column, "driver");
    const isUntested = column.tested === false;
    const words = own.length ? describeDefects(own) : isUntested ? "untested" : "none";
    const label = `${column.driver}'s own known defects on ${column.name}: ${words}`;
    const href = address("driver", { id: column.name });
    return h(
      "td.own",
      h(
        "a.quiet",
        { href, title: label, "aria-label": label },
        own.length ? h("b", number(own.length)) : h("span.muted", isUntested ? "–" : "0"),
      ),
    );
  };
  return h("tr.all", h("th", { scope: "row" }, "Driver's own defects"), columns.map(cell));
}

function matrixTable() {
  const present = [...suites];
  // A long matrix does not fit the screen, so its worst rows go first.
  if (present.length > 15) {
    const rank = (suite) => Math.min(urgency(worstKind(suite.total)), urgency("known"));
    present.sort((a, b) => rank(a) - rank(b));
  }
  const hasOwners = report.issues.some((issue) => issue.owner);
  const row = (suite) =>
    h(
      suite ? "tr" : "tr.all",
      h(
        "th",
        { scope: "row" },
        link("cases", { suite: suite?.name }, suite ? breakable(suite.name) : "All suites"),
      ),
      columns.map((column) =>
        matrixCell(suite ? suite.counts[column.number] : column.counts, suite, column),
      ),
    );
  return table({
    label: "Suites by adapters",
    style: "matrix",
    headings: ["Suite"],
    adapters: columns,
    items: present.length === 1 ? present : [null, ...present],
    row: (suite) => [!suite && hasOwners && ownDefectsRow(), row(suite)],
    step: 40,
  });
}

/** Of the severities and of "untested", only those that occur. */
function legend() {
  const occurs = (grade) => gradeCounts(total).some(([one]) => one === grade);
  const optional = (grade) => isSeverity(grade) || grade === "known" || grade === "untested";
  const words = (grade) => (isSeverity(grade) ? `known: ${WORDS[grade]}` : WORDS[grade]);
  return h(
    "p.legend",
    [...GRADES.filter((grade) => !optional(grade) || occurs(grade)), "na"].map((grade) =>
      h(
        "span",
        { title: MEANINGS[grade] },
        grade === "na" ? "n/a: not applicable" : [symbol(grade), words(grade)],
      ),
    ),
    columns.some((column) => column.defectsNotRun.size) &&
      h("span", h("span.corner"), "a known defect was not run"),
  );
}
