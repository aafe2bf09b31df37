process AMBER_CLUSTER {
    tag "${meta.id}"
    label 'process_medium'

    input:
    tuple val(meta), path(contigs, stageAs: 'contigs.fa'), path(graph), path(markers)
    path 'settings.json'

    output:
    tuple val(meta), path('clusters.npz'), emit: clusters

    script:
    """
    amber-cluster \\
        --contigs contigs.fa \\
        --graph ${graph} \\
        --markers ${markers} \\
        --output clusters.npz \\
        --settings settings.json --threads ${task.cpus}
    """

    stub:
    """
    touch clusters.npz
    """
}
