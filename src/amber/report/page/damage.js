const MOST_LIBRARIES = 8;
const KINDS = {
  ds: "double-stranded", ss: "single-stranded", half: "half-UDG, which leaves damage only at the terminal base",
  full: "full UDG, which removes damage", undamaged: "no damage in any genome", unknown: "its kind cannot be told",
};
const percent = (rate) => (rate === null ? "not measured" : `${(100 * rate).toFixed(1)}%`);

// A column per library of the bin, all on one scale.
function showDamage(bin, { damage, columns, libraries, lengthClasses }) {
  const all = damage.filter(([name]) => name === bin.run_bin)
    .map((row) => Object.fromEntries(columns.map((column, at) => [column, row[at]])))
    .map((row) => ({ ...row, ...libraries[row.library] }));
  const deepest = all.map(({ fragments }) => fragments).sort((a, b) => b - a)[MOST_LIBRARIES - 1] ?? 0;
  const shown = all.filter(({ fragments }) => fragments >= deepest).slice(0, MOST_LIBRARIES);
  document.getElementById("verdict").textContent = verdictText(bin, shown.length, Object.keys(libraries).length);

  const holder = document.getElementById("libraries");
  for (const plot of holder.querySelectorAll(".js-plotly-plot")) Plotly.purge(plot);
  holder.replaceChildren(...shown.map(() => document.getElementById("library").content.cloneNode(true)));
  const curves = shown.map(smileyTraces);
  const top = Math.max(0.05, ...curves.flat().flatMap((trace) => trace.y));
  for (const [number, library] of shown.entries()) {
    const [name, facts, smiley, lengths] = holder.children[number].children;
    const isAlone = shown.filter(({ sample }) => sample === library.sample).length === 1;
    name.textContent = isAlone ? library.sample : `${library.sample} (${library.library})`;
    facts.textContent = libraryText(library);
    drawSmiley(smiley, `${bin.label}, ${name.textContent}`, curves[number], top);
    drawLengths(lengths, `${bin.label}, ${name.textContent}`, library, lengthClasses);
  }
}

function verdictText(bin, shown, libraries) {
  if (!shown) return libraries ? `${bin.label} has too few reads to show.` : "";
  const verdict = `${bin.label} is ${bin.damage_class}, with ${percent(bin.amplitude_5p)} damage at the 5′ end.`;
  const pooled = " That figure is from the untreated libraries that show damage, if there are any, so one library’s own may differ.";
  const some = shown < libraries ? ` These are the ${shown} deepest of ${libraries} libraries.` : "";
  return verdict + (libraries > 1 ? pooled : "") + some;
}

function libraryText({ kind, damage_class, reason, amplitude_5p, amplitude_3p, fragments }) {
  const made = kind.split("-").filter((word) => word in KINDS).map((word) => KINDS[word]).join(", ");
  return `Library: ${made}. Verdict: ${damage_class} (${reason}). ` +
    `Damage: ${percent(amplitude_5p)} at 5′ and ${percent(amplitude_3p)} at 3′, in ${fragments.toLocaleString("en")} fragments.`;
}

function smileyTraces(damage) {
  const ends = [[damage.amplitude_5p, damage.lambda5], [damage.amplitude_3p, damage.lambda3]];
  return ends.flatMap(([amplitude, decay], end) => {
    const count = damage.c_to_t.length / 2;
    const positions = (step) => Array.from({ length: (count - 1) / step + 1 }, (_, at) => 1 + at * step);
    const shared = { xaxis: end ? "x2" : "x", showlegend: !end };
    const observed = (name, rates, marker) => ({
      ...shared, name, legendgroup: name, mode: "markers", marker: { ...marker, size: 8 }, x: positions(1),
      y: rates.slice(end * count, (end + 1) * count).map((rate) => (rate === null ? null : rate / 1e4)),
    });
    const fit = {
      ...shared, name: "fit", legendgroup: "fit", mode: "lines", hoverinfo: "skip", x: positions(0.125),
      line: { color: end && !damage.kind.startsWith("ss") ? BLUE : RED, width: 1.5 },
      y: positions(0.125).map((at) => damage.background + amplitude * Math.exp(-decay * (at - 1))),
    };
    return [observed("C>T", damage.c_to_t, AGES.ancient), observed("G>A", damage.g_to_a, AGES.modern), fit];
  });
}

function drawSmiley(place, subject, traces, top) {
  draw(place, "damage", subject, traces, {
    xaxis: axis("From the 5′ end", { domain: [0, 0.48], tickvals: [1, 4, 7, 10] }),
    xaxis2: axis("From the 3′ end", { domain: [0.52, 1], tickvals: [1, 4, 7, 10], autorange: "reversed" }),
    yaxis: axis("Substitution rate", { range: [-0.03 * top, 1.08 * top], tickformat: ".0%" }),
  });
}

function drawLengths(place, subject, damage, classes) {
  const modern = damage.all.map((all, at) => all - damage.ancient[at]);
  const populations = damage.ancient[0] === null ? { undetermined: damage.all } : { ancient: damage.ancient, modern };
  // The first and last classes are open-ended, and are drawn as wide as their neighbours.
  const edges = classes.slice(1).map(([shortest]) => shortest);
  edges.unshift(Math.round(edges[0] ** 2 / edges[1]));
  edges.push(Math.round(edges.at(-1) ** 2 / edges.at(-2)));
  const traces = Object.entries(populations).filter(([, counts]) => counts.some(Boolean)).map(([name, counts]) => ({
    name, mode: "lines", fill: "tozeroy", hoverinfo: "name+x",
    line: { color: AGES[name].color, shape: "hv", dash: name === "modern" ? "dash" : "solid" },
    fillcolor: `${AGES[name].color.padEnd(7, "7")}33`,
    x: edges, y: [...counts.map((count, at) => count / (edges[at + 1] - edges[at])), 0],
  }));
  draw(place, "lengths", subject, traces, {
    showlegend: true,
    xaxis: axis("Fragment length (bp)", { type: "log", tickvals: [30, 50, 100, 200, 500] }),
    yaxis: axis("Fragments per bp of length", { rangemode: "tozero" }),
  }, "Too few fragments of known length");
}
