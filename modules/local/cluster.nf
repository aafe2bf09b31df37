process AMBER_CLUSTER {
    tag "${meta.id}"
    label 'process_medium'

    conda "${moduleDir}/../../containers/clustering/environment.yml"
    container "${task.ext.image_prefix}clustering${task.ext.image_suffix}"

    input:
    tuple val(meta), path(contigs, stageAs: 'contigs.fa'), path(graph), path(markers, stageAs: 'markers_*.npz')
    path 'settings.json'

    output:
    tuple val(meta), path('clusters.npz'), emit: clusters
    path 'versions.yml', emit: versions

    script:
    def chunks = [markers].flatten().collect { file -> "--markers ${file}" }.join(' ')
    """
    amber cluster \\
        --contigs contigs.fa \\
        --graph ${graph} \\
        ${chunks} \\
        --output clusters.npz \\
        --settings settings.json --threads ${task.cpus}

    amber versions ${task.process} > versions.yml
    """

    stub:
    """
    touch clusters.npz versions.yml
    """
}
