process AMBER_DAMAGE {
    tag "${meta.id}${meta.library ? ':' + meta.library : ''}"
    label 'process_low'

    conda "${moduleDir}/../../containers/features/environment.yml"
    container "${task.ext.image_prefix}features${task.ext.image_suffix}"

    input:
    tuple val(meta), path(contigs, stageAs: 'contigs.fa'), path(bams, stageAs: 'library_????/*'), val(preparation), path(bins, stageAs: 'bins')
    val inputs // its settings, and a digest of its code

    output:
    tuple val(meta), path("${meta.folder}damage"), emit: results
    path 'versions.yml', emit: versions

    script:
    """
    echo ${inputs.settings} | base64 -d > settings.json

    amber damage \\
        --contigs contigs.fa \\
        --bam library_*/* ${preparation} \\
        --bins bins \\
        --output ${meta.folder}damage \\
        ${task.ext.args ?: ''} \\
        --settings settings.json --threads ${task.cpus}

    amber versions ${task.process} > versions.yml
    """

    stub:
    """
    mkdir -p ${meta.folder}damage
    touch ${meta.folder}damage/run.json versions.yml
    """
}
