process AMBER_CHIMERA {
    tag "${meta.id}"
    label 'process_medium'

    input:
    tuple val(meta), path(contigs, stageAs: 'contigs.fa'), path(bams, stageAs: 'library_????/*'), path(bins, stageAs: 'bins.tsv')
    path 'settings.json'

    output:
    tuple val(meta), path('chimera'), emit: results

    script:
    """
    for file in library_*/*; do libraries+=(--bam "\$file"); done

    amber-chimera \\
        --contigs contigs.fa \\
        "\${libraries[@]}" \\
        --bins bins.tsv \\
        --output chimera \\
        ${task.ext.args ?: ''} \\
        --settings settings.json --threads ${task.cpus}
    """

    stub:
    """
    mkdir chimera
    """
}
