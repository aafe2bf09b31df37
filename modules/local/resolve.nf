process AMBER_RESOLVE {
    tag "${meta.id}"
    label 'process_medium'

    input:
    tuple val(meta), path(contigs, stageAs: 'contigs.fa'), path(bams, stageAs: 'library_????/*'), path(runs, stageAs: 'run_*.abin')
    path hmm, stageAs: 'profiles.hmm'
    path 'settings.json'

    output:
    tuple val(meta), path('binning'), emit: results

    script:
    """
    for file in library_*/*; do libraries+=(--bam "\$file"); done

    amber-resolve \\
        --contigs contigs.fa \\
        "\${libraries[@]}" \\
        --runs ${runs} \\
        ${hmm ? '--hmm profiles.hmm' : ''} \\
        --output binning \\
        ${task.ext.args ?: ''} \\
        --settings settings.json --threads ${task.cpus}
    """

    stub:
    """
    mkdir binning
    touch binning/contig_bins.tsv
    """
}
