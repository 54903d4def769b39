"use strict";
// Names come from users' files, so they enter the page as text nodes only.

const index = JSON.parse(document.getElementById("gene-index").textContent);
const overview = document.getElementById("overview");
const MOST_PARTIAL_MATCHES = 12;

function element(tag, className, ...children) {
  const node = document.createElement(tag);
  node.className = className;
  node.append(...children);
  return node;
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

// Every name that can be looked up, in lower case, with its genes.
function buildLookup() {
  const genes = index.names.map((name, i) => ({
    name,
    id: index.ids?.[i],
    view: index.views?.[i],
    places: [],
  }));
  for (const factor of index.factors) {
    factor.genes.forEach((gene, place) => {
      const selected = place < factor.selected;
      genes[gene].places.push({ factor: factor.name, loading: factor.loadings[place], selected });
    });
  }
  for (const [reason, names, ids] of index.dropped) {
    names.forEach((name, i) => genes.push({ name, id: ids?.[i], reason, places: [] }));
  }
  const lookup = new Map();
  for (const gene of genes) {
    for (const key of new Set([gene.name.toLowerCase(), (gene.id ?? gene.name).toLowerCase()])) {
      if (!lookup.has(key)) lookup.set(key, []);
      lookup.get(key).push(gene);
    }
  }
  return lookup;
}

let lookup;

// The gene of exactly this name; otherwise those whose names start with it.
function findGenes(word) {
  const key = word.toLowerCase();
  if (lookup.has(key)) return lookup.get(key);
  const genes = new Set();
  for (const [name, found] of lookup) {
    if (name.startsWith(key)) found.forEach((gene) => genes.add(gene));
  }
  return [...genes].sort((a, b) => (b.places.length > 0) - (a.places.length > 0));
}

function describeGene(gene) {
  const item = element("li", "", element("b", "", gene.name));
  const notes = [gene.id === gene.name ? "" : gene.id, gene.view];
  if (gene.reason) notes.push(`left out: ${gene.reason}`);
  else if (!gene.places.length) notes.push(`in the fit, but in no factor's selected or top ${index.top} genes`);
  for (const note of notes.filter(Boolean)) item.append(element("span", "quiet", note));
  const places = [...gene.places].sort(
    (a, b) => b.selected - a.selected || Math.abs(b.loading) - Math.abs(a.loading),
  );
  for (const { factor, loading, selected } of places) {
    const text = ` ${loading > 0 ? "+" : ""}${loading}, ${selected ? "selected" : "not selected"}`;
    const link = element("a", selected ? "chip" : "chip weak", element("b", "", factor), text);
    link.href = `#${factor}`;
    item.append(link);
  }
  return item;
}

function search(query) {
  lookup ??= buildLookup();
  const words = lookup.has(query.toLowerCase()) ? [query] : query.split(/[\s,;]+/).filter(Boolean);
  const items = [];
  const matched = [];
  for (const word of new Set(words)) {
    const genes = findGenes(word);
    const shown = genes.slice(0, MOST_PARTIAL_MATCHES);
    matched.push(...shown);
    items.push(...shown.map(describeGene));
    const absent = index.complete ? "no gene of this name" : "not among any factor's listed genes";
    if (!genes.length) items.push(element("li", "quiet", `${word}: ${absent}`));
    if (genes.length > shown.length) {
      items.push(element("li", "quiet", `${genes.length - shown.length} more start with ${word}`));
    }
  }
  document.getElementById("hits").replaceChildren(...items);
  const factors = new Set(matched.flatMap((gene) => gene.places.map((place) => place.factor)));
  for (const row of overview.tBodies[0].rows) {
    row.hidden = factors.size > 0 && !factors.has(row.dataset.factor);
  }
  const names = new Set(matched.map((gene) => gene.name));
  for (const node of document.querySelectorAll("[data-gene]")) {
    node.classList.toggle("found", names.has(node.dataset.gene));
  }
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
  const genes = factor.genes.slice(0, factor.selected);
  if (factor.total > factor.selected) {
    details.append(element("p", "quiet", `The strongest ${factor.selected} of ${factor.total}.`));
  }
  const lists = new Map();
  genes.forEach((gene, place) => {
    const direction = factor.loadings[place] < 0 ? "Down" : "Up";
    const title = index.views ? `${direction}, ${index.views[gene]}` : direction;
    if (!lists.has(title)) lists.set(title, []);
    lists.get(title).push(index.names[gene]);
  });
  for (const [title, names] of lists) {
    const list = element("p", "members", names.join(", "));
    const button = element("button", "action", "Copy");
    button.addEventListener("click", () => copy(button, names.join("\n"), list));
    details.append(element("div", "", element("b", "", `${title} (${names.length}) `), button, list));
  }
}

if (overview) {
  for (const heading of overview.querySelectorAll("th[data-kind]")) {
    heading.addEventListener("click", () => sortBy(heading));
  }
  overview.querySelector("th").setAttribute("aria-sort", "ascending");
  const box = document.getElementById("search");
  box.addEventListener("input", () => search(box.value.trim()));
}
for (const details of document.querySelectorAll("details[data-factor]")) {
  details.addEventListener("toggle", () => listGenes(details), { once: true });
}
document.getElementById("copy-methods").addEventListener("click", ({ target }) => {
  const text = document.getElementById("methods-text");
  copy(target, text.innerText, text);
});
