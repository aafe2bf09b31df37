process AMBER_READS {
    tag "${meta.id}:${index + 1}"
    label 'process_medium'

    input:
    tuple val(meta), val(index), path(bam, stageAs: 'library/*'), path(contigs, stageAs: 'contigs.fa')
    path 'settings.json'

    output:
    tuple val(meta), val(index), path('reads.npz'), emit: reads

    script:
    """
    amber-reads \\
        --contigs contigs.fa \\
        --bam library/* \\
        --output reads.npz \\
        --settings settings.json --threads ${task.cpus}
    """

    stub:
    """
    touch reads.npz
    """
}
