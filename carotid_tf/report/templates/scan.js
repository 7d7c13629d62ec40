// One scan. A page opened from disk may read no other file, so each scan's pictures come as a script.

const pages = new Map(); // Those that have been loaded and not yet shown.
let opened = null;

function openScan(scan) {
  if (!scan || scan.failure) return;
  history.pushState(null, "", addressWith({ scan: scan.key }));
  showAddress();
}

function backToList() {
  history.pushState(null, "", addressWith({ scan: "" }));
  showAddress();
}

// The order stays as it was in the list, whatever is rated meanwhile.
function reviewed() {
  const scans = shown.filter((scan) => !scan.failure);
  return scans.includes(opened) ? scans : report.scans.filter((scan) => !scan.failure);
}

function step(by) {
  const scan = reviewed()[reviewed().indexOf(opened) + by];
  if (!scan) return false;
  history.replaceState(null, "", addressWith({ scan: scan.key }));
  showAddress();
  return true;
}

function giveVerdict(verdict) {
  rate(opened, { verdict });
  const said = `${opened.name}: ${verdict || "unrated"}`;
  const isLast = verdict && !step(1);
  showRating();
  byId("last").textContent = isLast ? `${verdict}. That was the last scan.` : said;
}

function showRating() {
  byId("note").value = opened.rating.note;
  for (const button of document.querySelectorAll("button:is(.accepted, .doubtful, .rejected)")) {
    button.ariaPressed = button.dataset.action === opened.rating.verdict;
  }
}

async function showScan(scan) {
  const scans = reviewed();
  const index = scans.indexOf(scan);
  byId("name").textContent = byId("name").title = scan.name;
  byId("position").textContent = `${index + 1} of ${scans.length}`;
  document.querySelector("[data-action=previous]").disabled = index === 0;
  document.querySelector("[data-action=next]").disabled = index === scans.length - 1;
  byId("remarks").replaceChildren(...remarks(scan));
  byId("overview").src = `scans/${scan.key}.jpg`;
  for (const id of ["straightened", "measures", "origin", "legend"]) byId(id).replaceChildren();
  showRating();
  clearSlices();
  try {
    await loadScript(`scans/${scan.key}.js`);
  } catch (error) {
    if (scan === opened) showViewerProblem(error);
    return;
  }
  const page = pages.get(scan.key);
  pages.delete(scan.key);
  if (page && scan === opened) showPage(scan, page);
}

function showPage(scan, page) {
  byId("straightened").hidden = !page.views.length;
  byId("straightened").replaceChildren(page.views.length ? straightened(page.views) : "");
  byId("measures").replaceChildren(...page.measures.map(measureRow));
  byId("origin").textContent = page.model ? `model: ${page.model}` : "";
  const swatch = ([name, colour]) => [element("span", { class: "swatch", style: `background: ${colour}` }), name];
  byId("legend").replaceChildren(...page.legend.flatMap(swatch));
  showSlices(scan, page);
}

function measureRow([heading, ...cells], index) {
  const isHeading = index === 0 || !cells.length;
  return element("tr", isHeading ? { class: "heading" } : {}, element("th", {}, heading), ...cells.map((cell) => element("td", {}, cell)));
}

function showAddress() {
  opened = report.scans.find((scan) => scan.key && scan.key === address().get("scan")) ?? null;
  byId("list").hidden = Boolean(opened);
  byId("scan").hidden = !opened;
  document.title = opened?.name ?? "Segmentation report";
  chosen = opened ?? chosen;
  if (opened) showScan(opened);
  else showList();
}
