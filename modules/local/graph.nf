process AMBER_GRAPH {
    tag "${meta.id}"
    label 'process_low'
    label 'process_gpu'

    conda "${moduleDir}/../../containers/${task.ext.encoder_image}/environment.yml"
    container "${task.ext.image_prefix}${task.ext.encoder_image}${task.ext.image_suffix}"

    input:
    tuple val(meta), path(features), path(embeddings, stageAs: 'embedding_*.npz')
    val inputs // its settings, and a digest of its code

    output:
    tuple val(meta), path('graph.npz'), emit: graph
    path 'versions.yml', emit: versions

    script:
    def restarts = [embeddings].flatten().collect { file -> "--embedding ${file}" }.join(' ')
    """
    echo ${inputs.settings} | base64 -d > settings.json
    amber graph \\
        --features ${features} \\
        ${restarts} \\
        --output graph.npz \\
        ${task.ext.encoder_image == 'encoder-cuda' ? '--device cuda' : ''} \\
        ${task.ext.args ?: ''} \\
        --settings settings.json --threads ${task.cpus}

    amber versions ${task.process} > versions.yml
    """

    stub:
    """
    touch graph.npz versions.yml
    """
}
