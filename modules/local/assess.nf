process AMBER_ASSESS {
    tag "${meta.id}"
    label 'process_medium'

    conda "${moduleDir}/../../containers/report/environment.yml"
    container "${task.ext.image_prefix}report${task.ext.image_suffix}"

    input:
    tuple val(meta), path(contigs, stageAs: 'contigs.fa'), path(bams, stageAs: 'library_????/*'), val(preparation), path(bins, stageAs: 'given/*')
    path hmm, stageAs: 'profiles.hmm'
    val inputs // its settings, and a digest of its code

    output:
    tuple val(meta), path("${meta.folder}binning"), emit: results
    path 'versions.yml', emit: versions

    script:
    """
    echo ${inputs.settings} | base64 -d > settings.json

    amber assess \\
        --contigs contigs.fa \\
        ${bams ? '--bam library_*/* ' + preparation : ''} \\
        --bins given/* \\
        ${hmm ? '--hmm profiles.hmm' : ''} \\
        --name=${meta.id} \\
        --output ${meta.folder}binning \\
        ${task.ext.args ?: ''} \\
        --settings settings.json --threads ${task.cpus}

    amber versions ${task.process} > versions.yml
    """

    stub:
    """
    mkdir -p ${meta.folder}binning
    touch ${meta.folder}binning/{contig_bins.tsv,run.abin} versions.yml
    """
}
