process AMBER_DAMAGE {
    tag "${meta.values().join(':')}"
    label 'process_low'

    conda "${moduleDir}/../../containers/features/environment.yml"
    container "${task.ext.image_prefix}features${task.ext.image_suffix}"

    input:
    tuple val(meta), path(contigs, stageAs: 'contigs.fa'), path(bams, stageAs: 'library_????/*'), val(preparation), path(bins, stageAs: 'bins.abin')
    path 'settings.json'

    output:
    tuple val(meta), path("${task.ext.prefix}damage"), emit: results
    path 'versions.yml', emit: versions

    script:
    """
    for file in library_*/*; do libraries+=(--bam "\$file"); done

    amber damage \\
        --contigs contigs.fa \\
        "\${libraries[@]}" ${preparation} \\
        --bins bins.abin \\
        --output ${task.ext.prefix}damage \\
        ${task.ext.args ?: ''} \\
        --settings settings.json --threads ${task.cpus}

    amber versions ${task.process} > versions.yml
    """

    stub:
    """
    mkdir -p ${task.ext.prefix}damage
    touch versions.yml
    """
}
