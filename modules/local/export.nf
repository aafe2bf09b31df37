process AMBER_EXPORT {
    tag "${meta.id}"
    label 'process_medium'

    input:
    tuple val(meta), path(contigs, stageAs: 'contigs.fa'), path(reads, stageAs: 'reads_*.npz'), path(markers), path(features), path(embedding), path(binning)
    path 'settings.json'

    output:
    tuple val(meta), path('binning'), emit: results

    script:
    def libraries = [reads].flatten().collect { file -> "--reads ${file}" }.join(' ')
    """
    amber-export \\
        --contigs contigs.fa \\
        ${libraries} \\
        --markers ${markers} \\
        --features ${features} \\
        --embedding ${embedding} \\
        --binning ${binning} \\
        --output binning \\
        --settings settings.json --threads ${task.cpus}
    """

    stub:
    """
    mkdir binning
    touch binning/contig_bins.tsv binning/run.abin
    """
}
