process AMBER_REFINE {
    tag "${meta.id}"
    label 'process_medium'

    input:
    tuple val(meta), path(contigs, stageAs: 'contigs.fa'), path(reads, stageAs: 'reads_*.npz'), path(markers), path(clusters)
    path 'settings.json'

    output:
    tuple val(meta), path('binning.npz'), emit: binning

    script:
    def libraries = [reads].flatten().collect { file -> "--reads ${file}" }.join(' ')
    """
    amber-refine \\
        --contigs contigs.fa \\
        ${libraries} \\
        --markers ${markers} \\
        --clusters ${clusters} \\
        --output binning.npz \\
        --settings settings.json --threads ${task.cpus}
    """

    stub:
    """
    touch binning.npz
    """
}
