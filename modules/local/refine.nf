process AMBER_REFINE {
    tag "${meta.id}"
    label 'process_medium'

    conda "${moduleDir}/../../containers/clustering/environment.yml"
    container "${task.ext.image_prefix}clustering${task.ext.image_suffix}"

    input:
    tuple val(meta), path(contigs, stageAs: 'contigs.fa'), path(reads, stageAs: 'reads_*.npz'), val(preparation), path(markers, stageAs: 'markers_*.npz'), path(clusters)
    val inputs // its settings, and a digest of its code

    output:
    tuple val(meta), path('binning.npz'), emit: binning
    path 'versions.yml', emit: versions

    script:
    def libraries = [reads].flatten().collect { file -> "--reads ${file}" }.join(' ')
    def chunks = [markers].flatten().collect { file -> "--markers ${file}" }.join(' ')
    """
    echo ${inputs.settings} | base64 -d > settings.json
    amber refine \\
        --contigs contigs.fa \\
        ${libraries} ${preparation} \\
        ${chunks} \\
        --clusters ${clusters} \\
        --output binning.npz \\
        ${task.ext.args ?: ''} \\
        --settings settings.json --threads ${task.cpus}

    amber versions ${task.process} > versions.yml
    """

    stub:
    """
    touch binning.npz versions.yml
    """
}
