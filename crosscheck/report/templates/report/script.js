// Text reaches the page only as text nodes, never as markup. What is shown follows from the address alone.
const byId = (id) => document.getElementById(id);
const all = (selector, within = document) => [...within.querySelectorAll(selector)];
const packed = new Blob([Uint8Array.from(atob(byId("data").textContent), (letter) => letter.charCodeAt())]);
const data = await new Response(packed.stream().pipeThrough(new DecompressionStream("deflate"))).json();
const texts = (indices) => indices.map((index) => data.texts[index]);
const cells = all(".matrix .cell");
const purposes = new Map(data.purposes.map(texts));
const dialog = byId("cases");
const title = document.title;
const MOST_WIDE_COLUMNS = 8;
const asked = (name) => new URLSearchParams(location.search).get(name) ?? "";

function element(tag, properties, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children);
  return made;
}

function go(changes, method = "pushState") {
  const address = new URL(location);
  for (const [name, value] of Object.entries(changes)) {
    if (value) address.searchParams.set(name, value);
    else address.searchParams.delete(name);
  }
  history[method](null, "", address);
  show();
}

function showPage() {
  // A link to a finding opens its library's page, whether or not it names one.
  const wanted = byId(location.hash.slice(1))?.closest(".finding")?.dataset.library ?? asked("library");
  const library = byId("find") && all(".card").some((card) => card.dataset.library === wanted) ? wanted : "";
  for (const part of all("[data-page]")) part.hidden = (part.dataset.page === "library") !== Boolean(library);
  for (const part of all("[data-library]")) part.hidden = Boolean(library) && part.dataset.library !== library;
  for (const part of all(".kind, .versions")) part.hidden = !part.querySelector("[data-library]:not([hidden])");
  if (library) byId("findings").hidden = !document.querySelector(".kind:not([hidden])");
  document.title = library ? `${library}: ${title}` : title;
}

function showFound() {
  const words = asked("find").toLowerCase().split(/\s+/).filter(Boolean);
  const has = (text) => words.every((word) => text.toLowerCase().includes(word));
  const rows = all(".scoreboard tbody");
  for (const row of rows) {
    const name = row.querySelector("a").textContent;
    const faults = all(".faults li", row);
    for (const fault of faults) {
      fault.dataset.spare ??= fault.hidden;
      fault.hidden = has(name) ? fault.dataset.spare === "true" : !has(`${name} ${fault.textContent}`);
    }
    for (const more of all(".faults > small", row)) more.hidden = !has(name);
    row.hidden = faults.every((fault) => fault.hidden);
  }
  byId("find").value = asked("find");
  byId("not-found").hidden = rows.some((row) => !row.hidden);
}

function showMatrix() {
  for (const select of [byId("family"), byId("tier")]) {
    select.value = [...select.options].some((option) => option.value === asked(select.id)) ? asked(select.id) : "";
  }
  const view = data.views[`${byId("family").value}/${byId("tier").value}`];
  cells.forEach((cell, index) => {
    const [verdict, headline, detail] = texts(view[index]);
    cell.className = `cell ${verdict}`;
    cell.children[0].textContent = headline;
    cell.children[1].textContent = detail;
    cell.title = cell.ariaLabel = `${cell.dataset.check} in ${cell.dataset.target}: ${headline || "not offered"} ${detail}`;
  });
  const rows = all(".matrix tbody tr");
  for (const row of rows) row.hidden = !row.querySelector("td:not([hidden]) .cell:not(.unsupported)");
  byId("no-cases").hidden = rows.some((row) => !row.hidden);
  const columns = all(".matrix thead [data-library]:not([hidden])").length;
  document.querySelector(".matrix").classList.toggle("dense", columns > MOST_WIDE_COLUMNS);
}

function caseRow([fixture, family, tier, verdict, digits, place, expected, actual, remark, anchor]) {
  const about = [`${family}, ${tier}`, purposes.get(fixture)].filter(Boolean).join(": ");
  const address = Object.assign(new URL(location), { hash: anchor });
  for (const name of ["check", "target"]) address.searchParams.delete(name);
  const link = anchor ? [" ", element("a", { href: address }, "See the finding")] : [];
  const value = (label, text) => {
    const made = element("td", { className: "value" }, text);
    made.dataset.label = label;
    return made;
  };
  return element("tr", {},
    element("th", { scope: "row" }, fixture, element("small", {}, about)),
    element("td", {}, element("span", { className: `verdict ${verdict}` }, verdict)),
    value("digits", digits), value("expected", expected), value("actual", actual),
    element("td", {}, remark.startsWith(place) ? remark : [place, remark].filter(Boolean).join(": "), ...link));
}

function showCases() {
  const index = cells.findIndex(({ dataset }) => dataset.check === asked("check") && dataset.target === asked("target"));
  if (index < 0) return dialog.close();
  const [family, tier] = [byId("family").value, byId("tier").value];
  const cases = data.cases[index].map(texts).filter((each) => ["", each[1]].includes(family) && ["", each[2]].includes(tier));
  byId("cases-title").textContent = `${asked("check")} in ${asked("target")}`;
  byId("cases-note").textContent = `Family: ${family || "all"}. Tier: ${tier || "all"}. ` + (cases.length ?
    "The worst cases come first, with their values where the answer is furthest off. run.json has the values of the rest." :
    "It is not offered.");
  dialog.querySelector("tbody").replaceChildren(...cases.map(caseRow));
  if (!dialog.open) {
    cells[index].focus();
    dialog.showModal();
  }
  dialog.scrollTop = 0;
}

function show() {
  showPage();
  if (byId("find")) showFound();
  showMatrix();
  showCases();
}

function showLinked() {
  const linked = byId(location.hash.slice(1));
  if (linked?.tagName === "DETAILS") linked.open = true;
  if (!dialog.open) linked?.scrollIntoView();
}

function saveScript(button) {
  const href = URL.createObjectURL(new Blob([button.nextElementSibling.textContent], { type: "text/plain" }));
  element("a", { href, download: button.dataset.name }).click();
}

for (const cell of cells) cell.addEventListener("click", () => go({ check: cell.dataset.check, target: cell.dataset.target }));
for (const id of ["family", "tier"]) byId(id).addEventListener("change", () => go({ [id]: byId(id).value }));
byId("find")?.addEventListener("input", () => go({ find: byId("find").value }, "replaceState"));
dialog.addEventListener("close", () => !dialog.open && asked("check") && go({ check: "", target: "" }));
document.addEventListener("click", ({ target }) => {
  if (target.closest("a")?.hash === location.hash) showLinked();
  if (target.matches(".save")) saveScript(target);
});
addEventListener("popstate", show);
addEventListener("hashchange", showLinked);
for (const part of all("[data-needs-script]")) part.hidden = false;
show();
showLinked();
document.documentElement.dataset.ready = "";
