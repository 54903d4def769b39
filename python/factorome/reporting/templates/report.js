"use strict";
// Names come from users' files, so they enter the page as text nodes only.

const index = JSON.parse(document.getElementById("gene-index").textContent);
const overview = document.getElementById("overview");
const meanings = JSON.parse(document.getElementById("terms").textContent);

function element(tag, className, ...children) {
  const node = document.createElement(tag);
  node.className = className;
  node.append(...children);
  return node;
}

function signed(number) {
  return `${number > 0 ? "+" : ""}${number}`;
}

function sortBy(heading) {
  const { kind } = heading.dataset;
  const previous = heading.getAttribute("aria-sort");
  const descending = previous ? previous === "ascending" : kind === "number";
  for (const cell of heading.parentNode.cells) cell.removeAttribute("aria-sort");
  heading.setAttribute("aria-sort", descending ? "descending" : "ascending");
  const key = (row) => {
    const cell = row.cells[heading.cellIndex];
    return cell.dataset.sort ?? cell.textContent.trim();
  };
  const compare = (a, b) =>
    kind === "text" ? a.localeCompare(b, undefined, { numeric: true }) : a - b;
  const rows = [...overview.tBodies[0].rows].sort((first, second) => {
    const [a, b] = [key(first), key(second)];
    if (a === "" || b === "") return (a === "") - (b === ""); // blanks stay last
    return descending ? compare(b, a) : compare(a, b);
  });
  overview.tBodies[0].append(...rows);
}

// Where the browser withholds the clipboard, the text is selected for copying by hand.
async function copy(button, text, node) {
  try {
    await navigator.clipboard.writeText(text);
    button.textContent = "Copied";
  } catch {
    getSelection().selectAllChildren(node);
    button.textContent = "Selected: press Ctrl+C";
  }
  setTimeout(() => (button.textContent = "Copy"), 2500);
}

function listGenes(details) {
  const factor = index.factors.find(({ name }) => name === details.dataset.factor);
  if (factor.total > factor.selected) {
    const note = `The strongest ${factor.selected} of ${factor.total}. The CSV file has them all.`;
    details.append(element("p", "quiet", note));
  }
  if (factor.effects.some((effect) => effect !== null)) {
    details.append(element("p", "quiet", `Effects are in brackets. ${meanings.Effect}`));
  }
  const lists = new Map();
  factor.genes.slice(0, factor.selected).forEach((gene, place) => {
    const direction = factor.loadings[place] < 0 ? "Down" : "Up";
    const title = index.views ? `${direction}, ${index.views[gene]}` : direction;
    if (!lists.has(title)) lists.set(title, []);
    lists.get(title).push({ name: index.names[gene], effect: factor.effects[place] });
  });
  for (const [title, genes] of lists) {
    const shown = genes.map(({ name, effect }) => (effect === null ? name : `${name}\u00a0(${signed(effect)})`));
    const list = element("p", "members", shown.join(", "));
    const button = element("button", "action", "Copy");
    button.addEventListener("click", () => copy(button, genes.map(({ name }) => name).join("\n"), list));
    details.append(element("div", "", element("b", "", `${title} (${genes.length}) `), button, list));
  }
}

// Shows what a term means just below it, or hides that for anything else.
function explain({ target }) {
  const box = document.getElementById("meaning");
  const term = target.closest?.("dfn");
  box.hidden = !term;
  if (!term) return;
  box.textContent = meanings[term.dataset.term];
  box.style.left = "0";
  const { left, bottom } = term.getBoundingClientRect();
  const furthest = document.documentElement.clientWidth - box.offsetWidth - 8;
  box.style.left = `${Math.max(0, Math.min(left, furthest))}px`;
  box.style.top = `${scrollY + bottom + 4}px`;
}

// A flagged factor is folded away until a link leads to it.
function unfoldTarget() {
  const folded = document.querySelector(".factor:target > .evidence-of-flagged");
  if (folded) folded.open = true;
}

for (const heading of overview?.querySelectorAll("th[data-kind]") ?? []) {
  heading.addEventListener("click", () => sortBy(heading));
}
for (const details of document.querySelectorAll("details[data-factor]")) {
  details.addEventListener("toggle", () => listGenes(details), { once: true });
}
document.getElementById("copy-methods").addEventListener("click", ({ target }) => {
  const text = document.getElementById("methods-text");
  copy(target, text.innerText, text);
});
document.addEventListener("mouseover", explain);
document.addEventListener("focusin", explain);
addEventListener("hashchange", unfoldTarget);
addEventListener("load", unfoldTarget);
addEventListener("beforeprint", () => {
  for (const details of document.querySelectorAll("details.printed")) details.open = true;
});
