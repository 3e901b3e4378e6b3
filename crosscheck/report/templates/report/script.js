"use strict";
// Text reaches the page only as text nodes, never as markup.
const data = JSON.parse(document.getElementById("data").textContent);
const byId = (id) => document.getElementById(id);
const texts = (indices) => indices.map((index) => data.texts[index]);
const cells = [...document.querySelectorAll(".matrix .cell")];
const purposes = new Map(data.purposes.map(texts));
const dialog = byId("cases");

function element(tag, properties, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children);
  return made;
}

function applyFilters() {
  const view = data.views[`${byId("family").value}/${byId("tier").value}`];
  cells.forEach((cell, index) => {
    const [verdict, headline, detail] = texts(view[index]);
    cell.className = `cell ${verdict}`;
    cell.children[0].textContent = headline;
    cell.children[1].textContent = detail;
    cell.ariaLabel = `${cell.dataset.check} in ${cell.dataset.target}: ${headline || "not offered"} ${detail}`;
  });
  const rows = [...document.querySelectorAll(".matrix tbody tr")];
  for (const row of rows) row.hidden = !row.querySelector(".cell:not(.unsupported)");
  byId("no-cases").hidden = rows.some((row) => !row.hidden);
}

function caseRow([fixture, family, tier, verdict, digits, place, expected, actual, remark, anchor]) {
  const about = [`${family}, ${tier}`, purposes.get(fixture)].filter(Boolean).join(": ");
  const link = anchor ? [" ", element("a", { href: `#${anchor}`, onclick: () => dialog.close() }, "See the finding")] : [];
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

function openCases(cell, index) {
  const [family, tier] = [byId("family").value, byId("tier").value];
  const cases = data.cases[index].map(texts).filter((each) => ["", each[1]].includes(family) && ["", each[2]].includes(tier));
  byId("cases-title").textContent = `${cell.dataset.check} in ${cell.dataset.target}`;
  byId("cases-note").textContent = `Family: ${family || "all"}. Tier: ${tier || "all"}. ` +
    "The worst cases come first, each with its values at the place where the answer is furthest off.";
  dialog.querySelector("tbody").replaceChildren(...cases.map(caseRow));
  dialog.showModal();
  dialog.scrollTop = 0;
}

function openFinding(address) {
  const linked = byId(address.split("#")[1]);
  if (linked?.tagName === "DETAILS") linked.open = true;
}

function saveScript(button) {
  const href = URL.createObjectURL(new Blob([button.nextElementSibling.textContent], { type: "text/x-python" }));
  element("a", { href, download: button.dataset.name }).click();
}

cells.forEach((cell, index) => cell.addEventListener("click", () => openCases(cell, index)));
for (const id of ["family", "tier"]) byId(id).addEventListener("change", applyFilters);
document.addEventListener("click", ({ target }) => {
  if (target.closest("a")) openFinding(target.closest("a").hash);
  if (target.matches(".save")) saveScript(target);
});
addEventListener("hashchange", () => openFinding(location.hash));
applyFilters();
openFinding(location.hash);
