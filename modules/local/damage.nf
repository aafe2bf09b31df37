process AMBER_DAMAGE {
    tag "${meta.id}"
    label 'process_medium'

    input:
    tuple val(meta), path(contigs, stageAs: 'contigs.fa'), path(bams, stageAs: 'library_????/*'), path(bins, stageAs: 'bins.tsv')
    path 'settings.json'

    output:
    tuple val(meta), path('damage'), emit: results

    script:
    """
    for file in library_*/*; do libraries+=(--bam "\$file"); done

    amber-damage \\
        --contigs contigs.fa \\
        "\${libraries[@]}" \\
        --bins bins.tsv \\
        --output damage \\
        ${task.ext.args ?: ''} \\
        --settings settings.json --threads ${task.cpus}
    """

    stub:
    """
    mkdir damage
    """
}
