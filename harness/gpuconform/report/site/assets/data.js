// The report's data, as report/site/payload.py writes it. A case is a number in `cases`.

const block = (name) => JSON.parse(document.getElementById(`data-${name}`)?.textContent ?? "null");

const report = block("index");
const { cases, columns, nights } = report;

/** Most urgent first. */
const KINDS = Object.keys(report.symbols);
const NOT_APPLICABLE = { kind: "na", grade: "na", status: null };

/** The worst first. "known" stands for a known failure or a defect that nobody has rated. */
const SEVERITIES = report.severities.map(([name]) => name ?? "known");
const isSeverity = (grade) => grade !== "known" && SEVERITIES.includes(grade);
const gravity = (severity) => SEVERITIES.indexOf(severity ?? "known");
/** What a result is drawn as: its kind, or for a known failure its severity. */
const GRADES = KINDS.flatMap((kind) => (kind === "known" ? SEVERITIES : kind));

const OUTCOMES = Array(256).fill(NOT_APPLICABLE);
for (const [letter, [kind, status, severity]] of Object.entries(report.outcomes)) {
  OUTCOMES[letter.charCodeAt(0)] = { kind, status, grade: severity ?? kind };
}
const outcomeIn = (letters, index) => OUTCOMES[letters.charCodeAt(index)];
const outcomeOf = (column, index) => outcomeIn(column.letters, index);

/** Counts have each kind, and each severity as a part of "known". */
const NO_COUNTS = Object.fromEntries(GRADES.map((grade) => [grade, 0]));
const noCounts = () => ({ ...NO_COUNTS });
const worstKind = (counts) => KINDS.find((kind) => counts[kind]) ?? "na";
const urgency = (kind) => (kind === "na" ? KINDS.length : KINDS.indexOf(kind));
const testedIn = (counts) =>
  sum(KINDS.map((k) => (["skip", "notrun", "untested"].includes(k) ? 0 : (counts[k] ?? 0))));

/** Pairs of a grade and its count, the most urgent first. */
function gradeCounts(counts) {
  const rated = sum(SEVERITIES.filter(isSeverity).map((severity) => counts[severity] ?? 0));
  return GRADES.map((grade) => [
    grade,
    (counts[grade] ?? 0) - (grade === "known" ? rated : 0),
  ]).filter(([, count]) => count > 0);
}

function addCounts(list) {
  const total = noCounts();
  for (const counts of list) for (const grade of GRADES) total[grade] += counts?.[grade] ?? 0;
  return total;
}

function countRange(column, start, end) {
  const counts = noCounts();
  for (let index = start; index < end; index++) {
    const { kind, grade } = outcomeOf(column, index);
    if (kind !== "na") counts[kind]++;
    if (grade !== kind) counts[grade]++;
  }
  return counts;
}

/** A suite's cases are those from `start` up to `end`. It has counts for each column. */
const suites = [];
for (const [name, size] of report.suites) {
  const start = suites.at(-1)?.end ?? 0;
  const counts = columns.map((column) =>
    addCounts([countRange(column, start, start + size), column.unlisted?.[suites.length]]),
  );
  suites.push({ name, start, end: start + size, counts, total: addCounts(counts) });
}

columns.forEach((column, index) => {
  column.number = index;
  column.counts = addCounts(suites.map((suite) => suite.counts[index]));
  column.rules = new Map(column.rules);
  column.defects = new Map(column.defects);
  column.defectsNotRun = new Map(column.defectsNotRun);
});
const total = addCounts(columns.map((column) => column.counts));
const columnNamed = (name) => columns.find((column) => column.name === name);

const rules = new Map(report.rules.map((rule) => [rule.id, rule]));
for (const column of columns) {
  for (const id of column.rules.keys()) if (!rules.has(id)) rules.set(id, { id, text: "" });
}

const reproducers = new Map(report.reproducers);
const issuesByRule = grouped(report.issues, (issue) => issue.rule);

function defectOf([name, issues]) {
  const { severity } = issues.toSorted((a, b) => gravity(a.severity) - gravity(b.severity))[0];
  const owners = distinct(issues.map((issue) => issue.owner || "unknown")).sort();
  const seenOn = columns.filter((column) => column.defects.has(name));
  const counted = seenOn.some((column) => column.defects.get(name).counted);
  return { name, issues, owners, severity, counted, columns: seenOn };
}

const byGravity = (a, b) => b.counted - a.counted || gravity(a.severity) - gravity(b.severity);
/** By name, the worst first. */
const defects = new Map(
  [...grouped(report.issues, (issue) => issue.name)]
    .map(defectOf)
    .sort((a, b) => byGravity(a, b) || b.columns.length - a.columns.length)
    .map((defect) => [defect.name, defect]),
);

/** A column's defects that count against a party, or with none those that do not count. */
const defectsOn = (column, party) =>
  [...column.defects]
    .filter(([, here]) => (party ? here.counted && here.party === party : !here.counted))
    .map(([name, { severity, owner }]) => ({ ...defects.get(name), severity, owners: [owner] }));

/** The column's distinct `records`, and for each case its place `at` among them. */
function detailsOf(column) {
  if (!column.details) {
    const [records, at, milliseconds] = block(`results-${column.number}`);
    column.details = { records, at, milliseconds };
  }
  return column.details;
}

function resultOf(column, index) {
  const { records, at, milliseconds } = detailsOf(column);
  const record = records[at[index]];
  return (
    record && {
      ...record,
      ...outcomeOf(column, index),
      issues: (record.known ?? []).map((issue) => report.issues[issue]),
      evidence: report.evidence[record.evidence],
      rerun: record.rerun?.join(cases[index]),
      milliseconds: milliseconds[index],
    }
  );
}

const messageOf = ({ message, subcases }) =>
  message || (subcases ? `${subcases[0].id}: ${subcases[0].message ?? ""}` : "");

/** A message without a death's stack, for where there is room for a line or two. */
const gist = (message = "") => message.replace(/\nstack:(\n .*)*/, "").slice(0, 400);

/** The cases that went wrong on this column on any night, by id. */
function historyOf(column) {
  column.history ??= new Map(
    (block(`history-${column.number}`) ?? []).map((one) => [one.case, one]),
  );
  return column.history;
}

function casesOfKind(kind) {
  const having = columns.filter((column) => column.counts[kind]);
  const found = [];
  for (let index = 0; index < cases.length; index++) {
    if (having.some((column) => outcomeOf(column, index).kind === kind)) found.push(index);
  }
  return found;
}

/** Whether the adapters that ran a case gave it different statuses. */
function disagree(index) {
  let seen = null;
  for (const column of columns) {
    const { kind, status } = outcomeOf(column, index);
    if (!status || ["skip", "notrun", "untested"].includes(kind)) continue;
    if (seen && seen !== status) return true;
    seen = status;
  }
  return false;
}
