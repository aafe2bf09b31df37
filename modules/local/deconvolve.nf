process AMBER_DECONVOLVE {
    tag "${meta.id}"
    label 'process_medium'

    input:
    tuple val(meta), path(contigs, stageAs: 'contigs.fa'), path(bams, stageAs: 'library_????/*'), path(bins, stageAs: 'bins.tsv')
    path 'settings.json'

    output:
    tuple val(meta), path('deconvolve'), emit: results

    script:
    """
    for file in library_*/*; do libraries+=(--bam "\$file"); done

    amber-deconvolve \\
        --contigs contigs.fa \\
        "\${libraries[@]}" \\
        --bins bins.tsv \\
        --output deconvolve \\
        ${task.ext.args ?: ''} \\
        --settings settings.json --threads ${task.cpus}
    """

    stub:
    """
    mkdir deconvolve
    """
}
