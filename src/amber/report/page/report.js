const element = (id) => document.getElementById(id);
const { bins, runs, anomalies } = JSON.parse(element("data").textContent);
const isStudy = Object.keys(runs).length > 1;
const TIERS = ["high", "medium", "low", null];
let chosen, shownAssembly;

const merit = (bin) => bin.completeness - 5 * bin.contamination;
bins.sort((a, b) => TIERS.indexOf(a.tier) - TIERS.indexOf(b.tier) || merit(b) - merit(a));
for (const bin of bins) bin.label = isStudy ? `${bin.assembly} ${bin.run_bin}` : bin.run_bin;
const used = (records) => ([, key]) => records.some((record) => record[key] !== null && record[key] !== "");

const rows = sortableTable(element("bins"), [
  ...(isStudy ? [["Assembly", "assembly"]] : []),
  ["Bin", "run_bin"],
  ["Domain", "domain"],
  ["Quality", "tier"],
  ["Age", "damage_class"],
  ["Complete %", "completeness", fixed(1)],
  ["Contaminated %", "contamination", fixed(1)],
  ["Mbp", "total_bp", fixed(2, 1e-6)],
  ["Contigs", "contigs", fixed(0)],
  ["N50", "n50", fixed(0)],
  ["GC %", "mean_gc", fixed(1, 100)],
  ["Depth", "mean_coverage", fixed(1)],
  ["5′ damage %", "amplitude_5p", fixed(1, 100)],
  ["Ancient reads %", "p_ancient", fixed(0, 100)],
  ["Depth in blanks", "control_depth", fixed(2)],
  ["Anomalous samples", "anomalous_samples"],
].filter(used(bins)), bins,
(key, bin) => ({ tier: bin.tier, damage_class: bin.damage_class, anomalous_samples: "warning" })[key] ?? "");

function fill(id, options) {
  element(id).replaceChildren(...options.map(([text, value]) => new Option(text, value)));
}

function showAssembly(name) {
  element("assembly").value = name;
  if (name !== shownAssembly) drawContigs(runs[name].contigs);
  shownAssembly = name;
  markContigs(runs[name].contigs, chosen?.assembly === name ? chosen.run_bin : null);
}

function damageOf(bin) {
  const { damage, columns } = runs[bin.assembly];
  return damage.filter(([name]) => name === bin.run_bin)
    .map((row) => Object.fromEntries(columns.map((column, at) => [column, row[at]])));
}

function showDamage() {
  const { libraries, lengthClasses } = runs[chosen.assembly];
  const damage = damageOf(chosen).find(({ library }) => library === element("library").value);
  element("verdict").textContent = damage ? `In this library: ${damage.damage_class} (${damage.reason})` : "";
  drawSmiley(damage, libraries[damage?.library]?.kind);
  drawLengths(damage, lengthClasses);
}

function choose(name) {
  rows.get(chosen)?.classList.remove("chosen");
  chosen = bins.find((bin) => bin.bin === name);
  rows.get(chosen).classList.add("chosen");
  element("bin").value = name;
  const { libraries } = runs[chosen.assembly];
  fill("library", damageOf(chosen).map(({ library }) => [`${libraries[library].sample} (${libraries[library].kind})`, library]));
  showDamage();
  showAssembly(chosen.assembly);
}

fill("bin", bins.map((bin) => [bin.label, bin.bin]));
fill("assembly", Object.keys(runs).map((name) => [name, name]));
element("assemblies").hidden = !isStudy;
for (const [bin, row] of rows) row.onclick = () => choose(bin.bin);
element("bin").onchange = ({ target }) => choose(target.value);
element("library").onchange = showDamage;
element("assembly").onchange = ({ target }) => showAssembly(target.value);
element("filter").oninput = ({ target }) => {
  const words = target.value.toLowerCase().split(/\s+/);
  for (const row of rows.values()) {
    const text = [...row.cells].map((cell) => cell.textContent).join(" ").toLowerCase();
    row.hidden = !words.every((word) => text.includes(word));
  }
};

if (anomalies) {
  anomalies.sort((a, b) => (b.score ?? -1e9) - (a.score ?? -1e9));
  for (const sample of anomalies) sample.flag = sample.status + (sample.control ? " (control)" : "");
  const spaces = [["k-mers", "kmers_score"], ["Taxonomy", "taxonomy_score"], ["New sequence", "novelty_score"],
    ["Damage", "damage_score"]].filter(used(anomalies));
  sortableTable(element("anomalies"), [
    ["Sample", "sample"], ["Flag", "flag"], ["p", "p_value", fixed(3)],
    ...spaces.map((space) => [...space, fixed(1)]), ["Reason", "reason"],
  ], anomalies, (key, sample) => (key === "flag" && sample.anomalous ? "warning" : ""));
  drawScores(anomalies, spaces);
}

// After the first paint, so that the summary and the table show at once.
setTimeout(() => {
  if (bins.length) {
    drawQuality(bins.filter((bin) => bin.tier)).then((plot) => plot.on("plotly_click", ({ points }) => choose(points[0].customdata)));
    choose(bins[0].bin);
  } else showAssembly(Object.keys(runs)[0]);
  document.body.dataset.ready = "true";
}, 30);
