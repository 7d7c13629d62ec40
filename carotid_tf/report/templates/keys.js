// What each button and key does, and the start.

const ACTIONS = {
  save: saveRatings,
  table: saveTable,
  everything: () => changeList({ filter: "", only: "" }),
  list: backToList,
  next: () => step(1),
  previous: () => step(-1),
  accepted: () => giveVerdict("accepted"),
  doubtful: () => giveVerdict("doubtful"),
  rejected: () => giveVerdict("rejected"),
  unrated: () => giveVerdict(""),
};
const LIST_KEYS = {
  arrowdown: () => choose(shown.indexOf(chosen) + 1),
  arrowup: () => choose(shown.indexOf(chosen) - 1),
  enter: () => openScan(chosen),
  escape: ACTIONS.everything,
  "/": () => byId("filter").select(),
  s: ACTIONS.save,
};
const VERDICT_KEYS = { a: ACTIONS.accepted, d: ACTIONS.doubtful, r: ACTIONS.rejected, u: ACTIONS.unrated };
const SCAN_KEYS = {
  ...VERDICT_KEYS,
  n: ACTIONS.next,
  p: ACTIONS.previous,
  t: () => byId("note").focus(),
  m: () => showMask(byId("scan").classList.contains("unmasked")),
  s: ACTIONS.save,
  escape: ACTIONS.list,
  arrowup: ({ shiftKey }) => stepSlices(0, +shiftKey, +!shiftKey),
  arrowdown: ({ shiftKey }) => stepSlices(0, -shiftKey, -!shiftKey),
  arrowright: () => stepSlices(1, 0, 0),
  arrowleft: () => stepSlices(-1, 0, 0),
};

function onKey(event) {
  const { target } = event;
  const key = event.key.toLowerCase();
  if (event.ctrlKey || event.metaKey || event.altKey || event.isComposing) return;
  if (target.matches("#filter, #note, select")) {
    if (key !== "enter" && key !== "escape") return;
    event.preventDefault();
    return target.blur();
  }
  if (key === "enter" && target.matches("button, a")) return;
  if (event.repeat && key in VERDICT_KEYS) return; // A held key would rate scans unseen.
  const action = (opened ? SCAN_KEYS : LIST_KEYS)[key];
  if (!action) return;
  event.preventDefault();
  target.blur();
  action(event);
}

addEventListener("keydown", onKey);
addEventListener("popstate", showAddress);
addEventListener("storage", () => (recallRatings(), opened ? showRating() : showList())); // From another tab.
for (const button of document.querySelectorAll("[data-action]")) button.onclick = ACTIONS[button.dataset.action];
byId("note").oninput = (event) => rate(opened, { note: event.target.value.trim() });
byId("opacity").oninput = () => showMask(true);
recallRatings();
buildList();
selectScans();
showAddress();
