// Ratings are kept in the browser by mask, and saved as a table. Of two for one mask, the later counts.

const STORAGE_PREFIX = "carotid-tf rating ";

function keptRating(scan) {
  try {
    return JSON.parse(localStorage.getItem(STORAGE_PREFIX + scan.mask_id));
  } catch {
    byId("unkept").hidden = false;
  }
}

function keepRating(scan) {
  try {
    localStorage.setItem(STORAGE_PREFIX + scan.mask_id, JSON.stringify(scan.rating));
  } catch {
    byId("unkept").hidden = false;
  }
}

function recallRatings() {
  for (const scan of report.scans) {
    const kept = scan.mask_id && keptRating(scan);
    if (kept && Date.parse(kept.rated_at) > Date.parse(scan.rating.rated_at)) scan.rating = kept;
  }
  showUnsaved();
}

function rate(scan, change) {
  scan.rating = { ...scan.rating, ...change, rated_at: new Date().toISOString(), unsaved: true };
  keepRating(scan);
  showUnsaved();
}

// A verdict that was taken back is saved too, so that it overrides an earlier file.
const ratedScans = () => report.scans.filter(({ rating }) => rating.verdict || rating.note || Date.parse(rating.rated_at));

function showUnsaved() {
  const count = report.scans.filter((scan) => scan.rating.unsaved).length;
  for (const label of document.querySelectorAll(".save-label")) {
    label.textContent = count ? `Save ratings (${count} new)` : "Save ratings";
    label.parentElement.classList.toggle("due", count > 0);
    label.parentElement.disabled = !ratedScans().length;
  }
}

// Text that looks like a formula stays text in a spreadsheet.
const guarded = (text) => (/^[=+\-@\t\r]/.test(text) ? `'${text}` : text);

function download(name, rows) {
  const quoted = (cell) => (/[",\r\n]/.test(cell) ? `"${cell.replaceAll('"', '""')}"` : cell);
  const text = rows.map((row) => row.map(quoted).join(",") + "\n").join("");
  element("a", { href: URL.createObjectURL(new Blob([text], { type: "text/csv" })), download: name }).click();
}

function saveRatings() {
  const scans = ratedScans();
  if (!scans.length) return;
  download("ratings.csv", [
    ["name", "rating", "note", "rated_at", "mask_id"],
    ...scans.map(({ name, rating, mask_id }) => [guarded(name), rating.verdict, guarded(rating.note), rating.rated_at, mask_id]),
  ]);
  for (const scan of scans) {
    scan.rating.unsaved = false;
    keepRating(scan);
  }
  showUnsaved();
  byId("summary").textContent = byId("last").textContent = "Move ratings.csv into the folder of masks.";
}

// The table that `measure` would write, with the ratings as they are now.
function saveTable() {
  const { columns, rows } = report.table;
  const ratings = new Map(report.scans.map((scan) => [scan.mask_id, scan.rating]));
  const current = ([maskId, cells]) => {
    const { verdict, note } = ratings.get(maskId);
    return cells.with(columns.indexOf("rating"), verdict).with(columns.indexOf("note"), guarded(note));
  };
  download("measures.csv", [columns, ...rows.map((row) => (row[0] ? current(row) : row[1]))]);
}
