process AMBER_CORRECT {
    tag "${meta.id}"
    label 'process_medium'

    conda "${moduleDir}/../../containers/features/environment.yml"
    container "${task.ext.image_prefix}features${task.ext.image_suffix}"

    input:
    tuple val(meta), path(contigs, stageAs: 'contigs.fa'), path(bams, stageAs: 'library_????/*'), val(preparation), path(bins, stageAs: 'bins'), path(reads, stageAs: 'reads_????.npz')
    val inputs // its settings, and a digest of its code

    output:
    tuple val(meta), path("${meta.folder}corrected"), emit: results
    path 'versions.yml', emit: versions

    script:
    """
    echo ${inputs.settings} | base64 -d > settings.json

    amber correct \\
        --contigs contigs.fa \\
        --bam library_*/* ${preparation} \\
        ${reads ? '--reads reads_*.npz' : ''} \\
        --bins bins \\
        --output ${meta.folder}corrected \\
        ${task.ext.args ?: ''} \\
        --settings settings.json --threads ${task.cpus}

    amber versions ${task.process} > versions.yml
    """

    stub:
    """
    mkdir -p ${meta.folder}corrected
    touch ${meta.folder}corrected/run.json versions.yml
    """
}
