reports:
  "**/summary/report.html":
    display: "Report of the study"
  "**/summary/genomes.tsv":
    display: "Every genome, with its species and its quality by MIMAG"
  "**/summary/species.tsv":
    display: "Species by sample"
  "**/summary/bins.tsv":
    display: "Every bin"
  "**/summary/control_depths.tsv":
    display: "Depth of each blank on each bin"
  "**/summary/anomalies.tsv":
    display: "Anomalous samples"
