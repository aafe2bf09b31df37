process AMBER_QC_SUMMARISE {
    tag "${meta.id}"
    label 'process_single'

    conda "${moduleDir}/../../containers/qc/environment.yml"
    container "${task.ext.image_prefix}qc${task.ext.image_suffix}"

    input:
    tuple val(meta), path(reads, stageAs: 'reads_????/*'), path(contigs, stageAs: 'contigs.fa')
    val code // a digest

    output:
    tuple val(meta), path('summary.npz'), emit: summary
    path 'versions.yml', emit: versions

    script:
    """

    amber qc summarise \\
        --reads reads_*/* \\
        ${contigs ? '--contigs contigs.fa' : ''} \\
        --output summary.npz \\
        ${task.ext.args ?: ''} \\
        --threads ${task.cpus}

    amber versions ${task.process} > versions.yml
    """

    stub:
    """
    touch summary.npz versions.yml
    """
}
