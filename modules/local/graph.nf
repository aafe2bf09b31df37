process AMBER_GRAPH {
    tag "${meta.id}"
    label 'process_low'
    label 'process_gpu'

    conda "${moduleDir}/../../containers/${task.ext.encoder_image}/environment.yml"
    container "${task.ext.image_prefix}${task.ext.encoder_image}${task.ext.image_suffix}"

    input:
    tuple val(meta), path(features), path(embeddings, stageAs: 'embedding_*.npz')
    path 'settings.json'

    output:
    tuple val(meta), path('graph.npz'), emit: graph
    path 'versions.yml', emit: versions

    script:
    def restarts = [embeddings].flatten().collect { file -> "--embedding ${file}" }.join(' ')
    """
    amber graph \\
        --features ${features} \\
        ${restarts} \\
        --output graph.npz \\
        --settings settings.json --threads ${task.cpus}

    amber versions ${task.process} > versions.yml
    """

    stub:
    """
    touch graph.npz versions.yml
    """
}
