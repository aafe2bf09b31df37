process AMBER_FEATURES {
    tag "${meta.id}"
    label 'process_low'

    conda "${moduleDir}/../../containers/features/environment.yml"
    container "${task.ext.image_prefix}features${task.ext.image_suffix}"

    input:
    tuple val(meta), path(contigs, stageAs: 'contigs.fa'), path(reads, stageAs: 'reads_*.npz'), val(preparation)
    val inputs // its settings, and a digest of its code

    output:
    tuple val(meta), path('features.npz'), emit: features
    path 'versions.yml', emit: versions

    script:
    def libraries = [reads].flatten().collect { file -> "--reads ${file}" }.join(' ')
    """
    echo ${inputs.settings} | base64 -d > settings.json
    amber features \\
        --contigs contigs.fa \\
        ${libraries} ${preparation} \\
        --output features.npz \\
        ${task.ext.args ?: ''} \\
        --settings settings.json --threads ${task.cpus}

    amber versions ${task.process} > versions.yml
    """

    stub:
    """
    touch features.npz versions.yml
    """
}
