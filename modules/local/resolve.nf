process AMBER_RESOLVE {
    tag "${meta.id}"
    label 'process_medium'

    conda "${moduleDir}/../../containers/report/environment.yml"
    container "${task.ext.image_prefix}report${task.ext.image_suffix}"

    input:
    tuple val(meta), path(contigs, stageAs: 'contigs.fa'), path(bams, stageAs: 'library_????/*'), val(preparation), path(runs, stageAs: 'run_*.abin')
    path hmm, stageAs: 'profiles.hmm'
    path 'settings.json'

    output:
    tuple val(meta), path("${task.ext.prefix}binning"), emit: results
    path 'versions.yml', emit: versions

    script:
    """
    for file in library_*/*; do libraries+=(--bam "\$file"); done

    amber resolve \\
        --contigs contigs.fa \\
        "\${libraries[@]}" ${preparation} \\
        --runs ${runs} \\
        ${hmm ? '--hmm profiles.hmm' : ''} \\
        --output ${task.ext.prefix}binning \\
        ${task.ext.args ?: ''} \\
        --settings settings.json --threads ${task.cpus}

    amber versions ${task.process} > versions.yml
    """

    stub:
    """
    mkdir -p ${task.ext.prefix}binning
    touch ${task.ext.prefix}binning/{contig_bins.tsv,run.abin} versions.yml
    """
}
