// The table of scans. Its filter and order are in the address, so Back and a reload keep them.

const ROWS_AT_ONCE = 100; // More are added as they scroll into view.
const SUBSETS = {
  "all scans": () => true,
  unrated: (scan) => !scan.failure && !scan.rating.verdict,
  accepted: (scan) => scan.rating.verdict === "accepted",
  doubtful: (scan) => scan.rating.verdict === "doubtful",
  rejected: (scan) => scan.rating.verdict === "rejected",
  flagged: (scan) => scan.flags.length > 0,
  outliers: (scan) => Object.keys(scan.outliers).length > 0,
  edited: (scan) => scan.edited,
  failed: (scan) => Boolean(scan.failure),
};
const SORT_KEYS = {
  scan: (scan) => scan.name,
  rating: (scan) => scan.rating.verdict || null,
  flags: (scan) => -scan.flags.length,
  ...Object.fromEntries(report.columns.map(({ id }) => [id, (scan) => scan.listed[id]?.value ?? null])),
};
const collator = new Intl.Collator(undefined, { numeric: true });
const tbody = document.querySelector("#rows tbody");
let shown = [];
let chosen = null;

const address = () => new URLSearchParams(location.hash.slice(1));

function addressWith(changes) {
  const entries = Object.entries({ ...Object.fromEntries(address()), ...changes });
  return "#" + new URLSearchParams(entries.filter(([, value]) => value));
}

function changeList(changes) {
  history.replaceState(null, "", addressWith(changes));
  chosen = null;
  showList();
}

function selectScans() {
  const { filter = "", only, sort, descending } = Object.fromEntries(address());
  const wanted = words(filter).toLowerCase().split(" ");
  const text = (scan) => words([scan.name, ...scan.flags, scan.failure, scan.rating.note].join(" ")).toLowerCase();
  const matches = (scan) => wanted.every((word) => text(scan).includes(word));
  shown = report.scans.filter(SUBSETS[only] ?? SUBSETS["all scans"]).filter(matches);
  const key = SORT_KEYS[sort];
  if (!key) return;
  const compare = (a, b) => (descending ? -1 : 1) * (typeof a === "string" ? collator.compare(a, b) : a - b);
  shown.sort((first, second) => {
    const [a, b] = [key(first), key(second)];
    return a === null || b === null ? (a === null) - (b === null) : compare(a, b); // Empty cells come last.
  });
}

function showList() {
  selectScans();
  const { filter = "", only = "all scans", sort, descending } = Object.fromEntries(address());
  const count = (subset) => report.scans.filter(SUBSETS[subset]).length;
  const masks = report.scans.length - count("failed");
  byId("summary").textContent =
    `${masks} segmented, ${count("flagged")} flagged, ${count("failed")} failed. ${masks - count("unrated")} rated.`;
  byId("filter").value = filter;
  byId("only").replaceChildren(...Object.keys(SUBSETS).map((name) => new Option(`${name} (${count(name)})`, name, false, name === only)));
  byId("matches").textContent = `${shown.length} shown` + (sort ? "" : ", the least sure first");
  byId("no-match").hidden = shown.length > 0;
  for (const cell of document.querySelectorAll("th[data-sort]")) {
    cell.ariaSort = cell.dataset.sort === sort ? (descending ? "descending" : "ascending") : "none";
  }
  tbody.replaceChildren();
  byId("rows").scrollTop = 0;
  choose(Math.max(shown.indexOf(chosen ?? shown.find((scan) => !scan.failure)), 0));
}

function addRows(upTo) {
  tbody.append(...shown.slice(tbody.rows.length, upTo + ROWS_AT_ONCE).map(tableRow));
}

function tableRow(scan) {
  const chip = (kind, text, title = "") => element("span", { class: `chip ${kind}`, title }, text);
  const measure = ({ id }) =>
    element("td", scan.outliers[id] ? { class: "outlier", title: scan.outliers[id] } : {}, scan.listed[id]?.text ?? "");
  const name = scan.failure ? scan.name : element("a", { href: addressWith({ scan: scan.key }), tabindex: -1 }, scan.name);
  const { verdict, note } = scan.rating;
  const cells = scan.failure
    ? [element("td", {}, chip("failed", "failed")), element("td", { colspan: report.columns.length + 1 }, scan.failure)]
    : [
        element("td", {}, verdict ? chip(verdict, verdict) : ""),
        ...report.columns.map(measure),
        element(
          "td",
          {},
          scan.edited ? chip("edited", "edited") : "",
          ...scan.flags.map((flag) => chip("flag", words(flag), scan.sentences[flag])),
          element("i", {}, note),
        ),
      ];
  const row = element("tr", {}, element("th", { scope: "row", title: scan.name }, name), ...cells);
  row.onclick = () => openScan(scan);
  row.onmouseenter = () => explain(scan);
  return row;
}

const explain = (scan) => byId("explained").replaceChildren(...(scan ? remarks(scan) : []));

function choose(index) {
  index = Math.min(Math.max(index, 0), shown.length - 1);
  if (index >= tbody.rows.length) addRows(index);
  tbody.querySelector(".chosen")?.classList.remove("chosen");
  chosen = shown[index];
  tbody.rows[index]?.classList.add("chosen");
  tbody.rows[index]?.scrollIntoView({ block: "nearest" });
  explain(chosen);
}

function buildList() {
  const sorter = (sort, text, attributes = {}) => {
    const cell = element("th", { "data-sort": sort, scope: "col", ...attributes }, element("button", {}, text));
    cell.onclick = () => changeList({ sort, descending: cell.ariaSort === "ascending" ? "yes" : "" });
    return cell;
  };
  const headings = report.columns.map((column) => column.heading);
  const group = (text) => element("th", { colspan: headings.filter((other) => other === text).length }, text);
  const tall = { rowspan: 2 };
  document.querySelector("#rows thead").append(
    element("tr", {}, sorter("scan", "scan", tall), sorter("rating", "rating", tall), ...[...new Set(headings)].map(group), sorter("flags", "flags and note", tall)),
    element("tr", {}, ...report.columns.map(({ id, row }) => sorter(id, row, { title: row }))),
  );
  const widths = ["name", "rating", ...headings.map(() => "measure"), "remarks"];
  document.querySelector("#rows colgroup").append(...widths.map((kind) => element("col", { class: kind })));
  byId("rows").style.setProperty("--measures", headings.length);
  byId("rows").onmouseleave = () => explain(chosen);
  byId("filter").oninput = (event) => changeList({ filter: event.target.value });
  byId("only").onchange = (event) => changeList({ only: event.target.value });
  const nearEnd = { root: byId("rows"), rootMargin: "600px" };
  new IntersectionObserver(([end]) => end.isIntersecting && addRows(tbody.rows.length), nearEnd).observe(byId("more"));
}
