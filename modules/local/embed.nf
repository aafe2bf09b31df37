process AMBER_EMBED {
    tag "${meta.id}:${restart + 1}"
    label 'process_single'
    label 'process_gpu'

    input:
    tuple val(meta), path(features), path(markers), val(restart)
    path 'settings.json'

    output:
    tuple val(meta), val(restart), path('embedding.npz'), emit: embedding

    script:
    """
    amber-embed \\
        --features ${features} \\
        --markers ${markers} \\
        --restart ${restart} \\
        --output embedding.npz \\
        --settings settings.json --threads ${task.cpus}
    """

    stub:
    """
    touch embedding.npz
    """
}
