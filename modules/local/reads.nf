process AMBER_READS {
    tag "${meta.id}:${meta.library}"
    label 'process_low'

    conda "${moduleDir}/../../containers/features/environment.yml"
    container "${task.ext.image_prefix}features${task.ext.image_suffix}"

    input:
    tuple val(meta), path(bam, stageAs: 'library/*'), path(contigs, stageAs: 'contigs.fa')
    path 'settings.json'

    output:
    tuple val(meta), path('reads.npz'), emit: reads
    path 'versions.yml', emit: versions

    script:
    """
    amber reads \\
        --contigs contigs.fa \\
        --bam library/* \\
        --output reads.npz \\
        --settings settings.json --threads ${task.cpus}

    amber versions ${task.process} > versions.yml
    """

    stub:
    """
    touch reads.npz versions.yml
    """
}
