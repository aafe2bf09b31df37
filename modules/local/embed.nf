process AMBER_EMBED {
    tag "${meta.id}:${restart + 1}"
    label 'process_single'
    label 'process_gpu'

    conda "${moduleDir}/../../containers/${task.ext.encoder_image}/environment.yml"
    container "${task.ext.image_prefix}${task.ext.encoder_image}${task.ext.image_suffix}"

    input:
    tuple val(meta), path(features), path(markers, stageAs: 'markers_*.npz'), val(restart)
    val inputs // its settings, and a digest of its code

    output:
    tuple val(meta), val(restart), path('embedding.npz'), emit: embedding
    path 'versions.yml', emit: versions

    script:
    def chunks = [markers].flatten().collect { file -> "--markers ${file}" }.join(' ')
    """
    echo ${inputs.settings} | base64 -d > settings.json
    amber embed \\
        --features ${features} \\
        ${chunks} \\
        --restart ${restart} \\
        --output embedding.npz \\
        ${task.ext.encoder_image == 'encoder-cuda' ? '--device cuda' : ''} \\
        ${task.ext.args ?: ''} \\
        --settings settings.json --threads ${task.cpus}

    amber versions ${task.process} > versions.yml
    """

    stub:
    """
    touch embedding.npz versions.yml
    """
}
