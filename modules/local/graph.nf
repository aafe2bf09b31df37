process AMBER_GRAPH {
    tag "${meta.id}"
    label 'process_medium'
    label 'process_gpu'

    input:
    tuple val(meta), path(features), path(embeddings, stageAs: 'embedding_*.npz')
    path 'settings.json'

    output:
    tuple val(meta), path('graph.npz'), emit: graph

    script:
    def restarts = [embeddings].flatten().collect { file -> "--embedding ${file}" }.join(' ')
    """
    amber-graph \\
        --features ${features} \\
        ${restarts} \\
        --output graph.npz \\
        --settings settings.json --threads ${task.cpus}
    """

    stub:
    """
    touch graph.npz
    """
}
