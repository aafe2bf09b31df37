// Okabe and Ito's palette, which colour-blind readers can tell apart.
const [ORANGE, SKY, GREEN, YELLOW, BLUE, RED, PINK] =
  ["#e69f00", "#56b4e9", "#009e73", "#d9cb1e", "#0072b2", "#d55e00", "#cc79a7"];
const PALETTE = [ORANGE, SKY, GREEN, PINK, BLUE, RED, YELLOW];
const AGES = {
  ancient: { color: RED, symbol: "circle" },
  mixed: { color: PINK, symbol: "diamond" },
  modern: { color: BLUE, symbol: "square" },
  undetermined: { color: "#777", symbol: "triangle-up" },
};

// Plotly reads tags in any label.
const asText = (name) => name.replaceAll("&", "&amp;").replaceAll("<", "&lt;").replaceAll(">", "&gt;");
const fileName = (...parts) => ["amber", ...parts].join("_").replace(/[^\p{L}\p{N}_-]+/gu, "_");
const axis = (text, more) => ({ title: { text }, zeroline: false, automargin: true, gridcolor: "#eee", ...more });

// `subject` says what the figure is of. It goes into the figure and into the name of its file.
function draw(place, kind, subject, traces, layout, whyEmpty) {
  const notice = { text: whyEmpty, showarrow: false, xref: "paper", yref: "paper", x: 0.5, y: 0.5 };
  const empty = { xaxis: { visible: false }, yaxis: { visible: false }, annotations: [notice] };
  const common = {
    title: { text: asText(subject), font: { size: 13 }, x: 0.01, y: 1, yanchor: "top", pad: { t: 8 } },
    margin: { l: 60, r: 10, t: 60, b: 45 },
    font: { family: "Arial, sans-serif", size: 13 },
    legend: { orientation: "h", x: 0, y: 1, yanchor: "bottom" },
    hovermode: "closest",
  };
  return Plotly.react(place, traces, { ...common, ...(traces.length ? layout : empty) }, {
    responsive: true,
    displaylogo: false,
    modeBarButtons: [["toImage", "zoom2d", "pan2d", "resetScale2d"]],
    toImageButtonOptions: { format: "svg", filename: fileName(subject, kind) },
  });
}

// A bin beyond this is drawn at the top, or it would squash all others.
const MOST_CONTAMINATION = 25;

function drawQuality(bins, subject) {
  const traces = Object.entries(AGES).map(([age, marker]) => {
    const some = bins.filter((bin) => (bin.damage_class ?? "undetermined") === age);
    return {
      name: age, mode: "markers", marker: { ...marker, size: 9, opacity: 0.8 }, cliponaxis: false,
      x: some.map((bin) => bin.completeness), y: some.map((bin) => Math.min(bin.contamination, MOST_CONTAMINATION)),
      text: some.map((bin) => `${asText(bin.label)}<br>${bin.completeness.toFixed(1)}% complete, ${bin.contamination.toFixed(1)}% contaminated`),
      hoverinfo: "text", customdata: some.map((bin) => bin.bin),
    };
  });
  const zone = (x0, y1) =>
    ({ type: "rect", x0, x1: 100, y0: 0, y1, fillcolor: "rgba(0,158,115,.1)", line: { width: 0 }, layer: "below" });
  const worst = Math.max(11, ...traces.flatMap((trace) => trace.y));
  const ticks = worst < MOST_CONTAMINATION ? {} : { tickvals: [0, 5, 10, 15, 20, worst], ticktext: [0, 5, 10, 15, 20, `≥ ${worst}`] };
  return draw("quality", "quality", subject, traces, {
    showlegend: true, shapes: [zone(50, 10), zone(90, 5)],
    xaxis: axis("Completeness (%)", { range: [-1, 102] }),
    yaxis: axis("Contamination (%)", { range: [-0.04 * worst, 1.05 * worst], ...ticks }),
  });
}

// The last trace is the chosen bin, so that choosing another redraws only that.
function contigTraces(contigs, x, y, names) {
  if (!contigs?.contig.length || contigs[y].every((value) => value === null)) return [];
  const numbers = new Map(names.map((name, number) => [name, number]));
  const colourOf = (bin) => (bin === "unbinned" ? "#c4c4c4" : PALETTE[numbers.get(bin) % PALETTE.length]);
  return ["#c4c4c4", ...PALETTE, "#000"].map((color) => ({
    mode: "markers", marker: { color, size: 4 }, hoverinfo: "text",
    ...contigPoints(contigs, x, y, (bin) => colourOf(bin) === color),
  }));
}

function contigPoints(contigs, x, y, isShown) {
  const rows = contigs.bin.flatMap((bin, row) => (isShown(bin) ? [row] : []));
  return {
    x: rows.map((row) => contigs[x][row]),
    y: rows.map((row) => contigs[y][row]),
    text: rows.map((row) => `${asText(contigs.contig[row])}<br>${asText(contigs.bin[row])}, ${contigs.length[row]} bp`),
  };
}

const CONTIG_PLOTS = {
  map: ["x", "y", { xaxis: { visible: false }, yaxis: { visible: false }, margin: { l: 5, r: 5, t: 30, b: 5 } }],
  depth: ["gc", "depth", { xaxis: axis("GC", { tickformat: ".0%" }), yaxis: axis("Depth (×)", { type: "log", dtick: "D2", minorloglabels: "complete" }) }],
};

function drawContigs(contigs, binNames, subject) {
  for (const [id, [x, y, layout]] of Object.entries(CONTIG_PLOTS)) {
    draw(id, id, subject, contigTraces(contigs, x, y, binNames), { ...structuredClone(layout), showlegend: false }, "This run has nothing to show here");
  }
}

function markContigs(contigs, chosen) {
  for (const [id, [x, y]] of Object.entries(CONTIG_PLOTS)) {
    const traces = document.getElementById(id).data.length;
    if (!traces) continue;
    const points = Object.entries(contigPoints(contigs, x, y, (bin) => bin === chosen));
    Plotly.restyle(id, Object.fromEntries(points.map(([name, values]) => [name, [values]])), traces - 1);
  }
}

function drawScores(samples, spaces, subject) {
  const symbols = ["circle", "diamond", "square", "triangle-up"];
  const x = samples.map((_, at) => at);
  const text = samples.map((sample) => asText(sample.sample));
  const traces = spaces.map(({ heading: name, key }, at) => ({
    name, x, text, mode: "markers", hoverinfo: "text+y+name", y: samples.map((sample) => sample[key]),
    marker: { color: PALETTE[at], symbol: symbols[at], size: 8 },
  }));
  if (samples.some((sample) => sample.threshold !== null)) {
    traces.push({
      name: "threshold", mode: "lines", line: { color: "#000", width: 1 }, hoverinfo: "skip",
      x: x.flatMap((at) => [at - 0.5, at + 0.5]), y: samples.flatMap(({ threshold }) => [threshold, threshold]),
    });
  }
  // Upright names cannot overlap while each has a line's width. The table has them in full.
  const fits = 16 * samples.length < document.getElementById("scores").clientWidth - 70;
  const ticktext = samples.map(({ sample }) => asText(sample.length > 22 ? `${sample.slice(0, 10)}…${sample.slice(-10)}` : sample));
  const names = fits ? { tickvals: x, ticktext, tickangle: -90 } : { showticklabels: false };
  draw("scores", "scores", subject, traces, { showlegend: true, xaxis: axis("Sample", { showgrid: false, ...names }), yaxis: axis("Anomaly score") },
    "Too few samples to compare");
}
