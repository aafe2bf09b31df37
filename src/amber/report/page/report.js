const element = (id) => document.getElementById(id);
const { title, bins, runs, anomalies, species } = JSON.parse(element("data").textContent);
const isStudy = Object.keys(runs).length > 1;
const TIERS = ["high", "medium", "low", null];
const SAVED_KEYS = Object.keys(bins[0] ?? {});
let chosen, mappedAssembly;

const merit = (bin) => bin.completeness - 5 * bin.contamination;
bins.sort((a, b) => TIERS.indexOf(a.tier) - TIERS.indexOf(b.tier) || merit(b) - merit(a));
for (const bin of bins) bin.label = isStudy ? `${bin.assembly} ${bin.run_bin}` : bin.run_bin;

const number = (heading, key, digits, scale = 1) => ({ heading, key, scale, format: fixed(digits, scale) });
const withInterval = (heading, key) => ({
  heading, key,
  format: (value, { [`${key}_low`]: low, [`${key}_high`]: high }) =>
    value.toFixed(1) + (low == null ? "" : ` (${Math.floor(low)}–${Math.ceil(high)})`),
});
const BIN_COLUMNS = [
  { heading: "Bin", key: "run_bin" },
  ...(isStudy ? [{ heading: "Assembly", key: "assembly" }] : []),
  { heading: "Species", key: "species_cluster" },
  { heading: "Domain", key: "domain" },
  { heading: "Quality", key: "tier", order: TIERS, classOf: (bin) => bin.tier },
  { heading: "Age", key: "damage_class", order: Object.keys(AGES), classOf: (bin) => bin.damage_class },
  withInterval("Complete %", "completeness"),
  withInterval("Contaminated %", "contamination"),
  number("Mbp", "total_bp", 2, 1e-6),
  number("Contigs", "contigs", 0),
  number("N50", "n50", 0),
  number("GC %", "mean_gc", 1, 100),
  number("Depth", "mean_coverage", 1),
  number("5′ damage %", "amplitude_5p", 1, 100),
  number("Ancient reads %", "p_ancient", 0, 100),
  number("Depth in blanks", "control_depth", 2),
  { heading: "Anomalous samples", key: "anomalous_samples", classOf: () => "warning" },
].filter(usedIn(bins));
const table = new Table(element("bins"), BIN_COLUMNS, bins);

function fill(id, options) {
  element(id).replaceChildren(...options.map(([text, value]) => new Option(text, value)));
}

const inAssembly = (bin) => [bin.assembly, ""].includes(element("assembly").value);

function applyFilter() {
  const matches = recordFilter(element("filter").value, BIN_COLUMNS, bins, "completeness");
  table.showOnly((bin) => inAssembly(bin) && matches(bin));
  element("count").textContent = `${table.shown.length} of ${bins.length} bins`;
  element("none").hidden = table.shown.length > 0;
}

function showContigs(name) {
  const names = bins.filter((bin) => bin.assembly === name).map((bin) => bin.run_bin);
  if (name !== mappedAssembly) drawContigs(runs[name].contigs, names, name);
  mappedAssembly = name;
  markContigs(runs[name].contigs, chosen?.assembly === name ? chosen.run_bin : null);
}

function choose(bin) {
  table.rows.get(chosen)?.classList.remove("chosen");
  chosen = bin;
  element("damage").hidden = !bin || !Object.values(runs).some((run) => run.damage.length);
  if (!bin) return showContigs(element("assembly").value || Object.keys(runs)[0]);
  table.rows.get(bin).classList.add("chosen");
  element("bin").value = bin.bin;
  showDamage(bin, runs[bin.assembly]);
  showContigs(bin.assembly);
}

function showAssembly() {
  const own = bins.filter(inAssembly);
  applyFilter();
  fill("bin", own.map((bin) => [bin.label, bin.bin]));
  choose(own.includes(chosen) ? chosen : own[0]);
  return drawQuality(own.filter((bin) => bin.tier), element("assembly").value || title);
}

function showSpecies({ samples, rows }) {
  const share = (value) => (value === 0 ? "0" : value < 0.001 ? "<0.1" : (100 * value).toFixed(1));
  const records = rows.map((row) => ({ ...row, ...Object.fromEntries(row.shares.map((value, at) => [at, value])) }));
  const about = [
    { heading: "Species", key: "species_cluster" }, { heading: "Representative", key: "genome" },
    { heading: "Taxonomy", key: "taxonomy" }, { heading: "Closest reference", key: "closest_reference" },
    { heading: "MIMAG", key: "mimag", order: [...TIERS, "none"] }, number("Genomes", "genomes", 0),
  ].filter(usedIn(records));
  const columns = samples.map((heading, key) => ({ heading, key, format: share, classOf: (row) => (row[key] ? row.verdicts[key] : "") }));
  new Table(element("species"), [...about, ...columns], records);
}

function showAnomalies() {
  anomalies.sort((a, b) => (b.score ?? -1e9) - (a.score ?? -1e9));
  for (const sample of anomalies) sample.flag = sample.status + (sample.control ? " (control)" : "");
  const spaces = [
    number("k-mers", "kmers_score", 1), number("Taxonomy", "taxonomy_score", 1),
    number("New sequence", "novelty_score", 1), number("Damage", "damage_score", 1),
  ].filter(usedIn(anomalies));
  new Table(element("anomalies"), [
    { heading: "Sample", key: "sample" },
    { heading: "Flag", key: "flag", classOf: (sample) => (sample.anomalous ? "warning" : "") },
    number("p", "p_value", 3), ...spaces, { heading: "Reason", key: "reason" },
  ], anomalies);
  drawScores(anomalies, spaces, title);
}

const named = (name) => bins.find((bin) => bin.bin === name);
fill("assembly", [["All", ""], ...Object.keys(runs).map((name) => [name, name])]);
element("assemblies").hidden = !isStudy;
table.onChoice(choose);
element("bin").onchange = ({ target }) => choose(named(target.value));
element("assembly").onchange = showAssembly;
element("filter").oninput = applyFilter;
element("save").onclick = () => table.save(SAVED_KEYS, `${fileName(title, "bins")}.tsv`);
// Going back to the page restores the box's text, without an event.
window.onpageshow = () => setTimeout(applyFilter);
if (species) showSpecies(species);
if (anomalies) showAnomalies();

// After the first paint, so that the summary and the table show at once.
setTimeout(async () => {
  (await showAssembly()).on("plotly_click", ({ points }) => choose(named(points[0].customdata)));
  document.body.dataset.ready = "true";
}, 30);
