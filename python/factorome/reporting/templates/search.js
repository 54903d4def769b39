
// The search. Only a gene of exactly the name asked for is an answer; like names are offered.

const MOST_SUGGESTIONS = 8;
const searchBox = document.getElementById("search");
let lookup;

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
      const [loading, effect] = [factor.loadings[place], factor.effects[place] ?? null];
      genes[gene].places.push({ factor: factor.name, loading, effect, selected });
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

// The names in a pasted list, which may be quoted, or written as a vector of R or Python.
function splitNames(query) {
  if (lookup.has(query.toLowerCase())) return [query];
  const list = query.replace(/^(?:c?\(|\[)(.*)[)\]]$/s, "$1");
  const tokens = list.matchAll(/["“]([^"“”]*)["”]|['‘](.*?)['’](?=[\s,;]|$)|[^\s,;]+/g);
  const names = [...tokens].map(([whole, double, single]) =>
    lookup.has(whole.toLowerCase()) ? whole : (double ?? single ?? whole.replace(/^["“'‘]/, "")).trim(),
  );
  return [...new Map(names.filter(Boolean).map((name) => [name.toLowerCase(), name])).values()];
}

function factorLink(factor, className, ...children) {
  const link = element("a", className, element("b", "", factor), ...children);
  link.href = `#${factor}`;
  const flag = overview.querySelector(`[data-factor="${factor}"] .flag`);
  if (flag) link.append(` (${flag.textContent})`);
  return link;
}

function describeGene(gene) {
  const item = element("li", "gene", element("b", "", gene.name));
  const notes = [gene.id === gene.name ? "" : gene.id, gene.view];
  if (gene.reason) notes.push(`left out: ${gene.reason}`);
  else if (!gene.places.length) notes.push(`in the fit, but in no factor's selected or top ${index.top} genes`);
  for (const note of notes.filter(Boolean)) item.append(element("span", "quiet", note));
  const places = [...gene.places].sort(
    (a, b) => b.selected - a.selected || Math.abs(b.loading) - Math.abs(a.loading),
  );
  for (const { factor, loading, effect, selected } of places) {
    const size = effect === null ? `loading ${signed(loading)}` : `log2 effect ${signed(effect)}`;
    const text = ` ${selected ? "selected" : "not selected"}, ${size}`;
    item.append(factorLink(factor, selected ? "chip" : "chip weak", text));
  }
  return item;
}

function describeMissing(name) {
  const absent = index.complete ? "is not a gene in these data" : "is not among any factor's listed genes";
  const item = element("li", "missing", element("span", "", `“${name}” ${absent}.`));
  const others = new Set();
  for (const [key, genes] of lookup) {
    if (others.size >= MOST_SUGGESTIONS) break;
    if (key.startsWith(name.toLowerCase())) others.add(genes[0].name);
  }
  if (others.size) item.append(element("span", "quiet", "Other genes that start the same way:"));
  for (const other of [...others].sort()) {
    const button = element("button", "action", other);
    button.addEventListener("click", () => searchFor(other));
    item.append(button);
  }
  return item;
}

// Whether a label holds the phrase as whole words. The last may go on in small letters, as a word
// that is still being typed does; a gene's symbol, such as IGF2 in IGF2R, does not.
function mentions(label, phrase) {
  const [text, wanted] = [label, phrase].map((words) => words.replace(/[\s_]+/g, " "));
  const [lower, key] = [text.toLowerCase(), wanted.toLowerCase()];
  const isSymbol = wanted === wanted.toUpperCase() || lookup.has(key);
  const rest = isSymbol ? /^(?![\p{L}\p{N}])/u : /^\p{Ll}*(?![\p{L}\p{N}])/u;
  for (let at = lower.indexOf(key); at >= 0; at = lower.indexOf(key, at + 1)) {
    if (!/[\p{L}\p{N}]$/u.test(text.slice(0, at)) && rest.test(text.slice(at + key.length))) return true;
  }
  return false;
}

// Each factor with the first of its labels and best gene sets that mentions the phrase.
function findLabels(phrase) {
  const found = new Map();
  for (const node of phrase.length > 1 ? document.querySelectorAll(".factor .set") : []) {
    const factor = node.closest(".factor").id;
    if (!found.has(factor) && mentions(node.textContent, phrase)) found.set(factor, node.textContent);
  }
  return found;
}

function tally(names, missing) {
  if (names.length < 2) return "";
  const found = `${names.length - missing.length} of ${names.length} names found`;
  return missing.length ? `${found}; ${missing.length} missing: ${missing.join(", ")}.` : `${found}.`;
}

function filterTable(factors) {
  const rows = [...overview.tBodies[0].rows];
  for (const row of rows) row.hidden = factors.size > 0 && !factors.has(row.dataset.factor);
  const note = document.getElementById("filter");
  note.hidden = !factors.size;
  note.firstChild.textContent = `The table is filtered by the search: it shows ${factors.size} of ${rows.length} factors.`;
}

function search(query) {
  lookup ??= buildLookup();
  let names = splitNames(query);
  const genes = [...new Set(names.flatMap((name) => lookup.get(name.toLowerCase()) ?? []))];
  const phrase = names.join(" ");
  const labels = findLabels(phrase);
  if (labels.size && !genes.length) names = [phrase]; // its words were not meant as genes
  const missing = names.filter((name) => !lookup.has(name.toLowerCase()));
  const items = [...genes.map(describeGene), ...missing.map(describeMissing)];
  if (labels.size) {
    const links = [...labels].map(([factor, label]) => factorLink(factor, "chip", ` ${label}`));
    items.push(element("li", "labelled", element("span", "", "In a label or gene set:"), ...links));
  }
  document.getElementById("hits").replaceChildren(...items);
  document.getElementById("tally").textContent = tally(names, missing);
  const holders = genes.flatMap((gene) => gene.places.map((place) => place.factor));
  filterTable(new Set([...holders, ...labels.keys()]));
  const shown = new Set(genes.map((gene) => gene.name));
  for (const node of document.querySelectorAll("[data-gene], .factor svg .rows text")) {
    node.classList.toggle("found", shown.has(node.textContent));
  }
}

function searchFor(query) {
  searchBox.value = query;
  search(query);
}

searchBox?.addEventListener("input", () => search(searchBox.value.trim()));
document.querySelector("#filter button")?.addEventListener("click", () => searchFor(""));
