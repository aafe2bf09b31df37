process AMBER_DECONVOLVE {
    tag "${meta.id}"
    label 'process_medium'

    conda "${moduleDir}/../../containers/features/environment.yml"
    container "${task.ext.image_prefix}features${task.ext.image_suffix}"

    input:
    tuple val(meta), path(contigs, stageAs: 'contigs.fa'), path(bams, stageAs: 'library_????/*'), val(preparation), path(bins, stageAs: 'bins')
    val inputs // its settings, and a digest of its code

    output:
    tuple val(meta), path("${meta.folder}deconvolve"), emit: results
    path 'versions.yml', emit: versions

    script:
    """
    echo ${inputs.settings} | base64 -d > settings.json

    amber deconvolve \\
        --contigs contigs.fa \\
        --bam library_*/* ${preparation} \\
        --bins bins \\
        --output ${meta.folder}deconvolve \\
        ${task.ext.args ?: ''} \\
        --settings settings.json --threads ${task.cpus}

    amber versions ${task.process} > versions.yml
    """

    stub:
    """
    mkdir -p ${meta.folder}deconvolve
    touch ${meta.folder}deconvolve/run.json versions.yml
    """
}
