process AMBER_CLUSTER {
    tag "${meta.id}"
    label 'process_medium'

    conda "${moduleDir}/../../containers/clustering/environment.yml"
    container "${task.ext.image_prefix}clustering${task.ext.image_suffix}"

    input:
    tuple val(meta), path(contigs, stageAs: 'contigs.fa'), path(bins, stageAs: 'given/*'), path(graph), path(markers, stageAs: 'markers_*.npz')
    val inputs // its settings, and a digest of its code

    output:
    tuple val(meta), path('clusters.npz'), emit: clusters
    path 'versions.yml', emit: versions

    script:
    def chunks = [markers].flatten().collect { file -> "--markers ${file}" }.join(' ')
    """
    echo ${inputs.settings} | base64 -d > settings.json
    amber cluster \\
        --contigs contigs.fa \\
        --graph ${graph} \\
        ${bins ? '--start-from given/*' : ''} \\
        ${chunks} \\
        --output clusters.npz \\
        ${task.ext.args ?: ''} \\
        --settings settings.json --threads ${task.cpus}

    amber versions ${task.process} > versions.yml
    """

    stub:
    """
    touch clusters.npz versions.yml
    """
}
