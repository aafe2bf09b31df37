// `kind` is bam or depth.
process AMBER_READS {
    tag "${meta.id}:${meta.library}"
    label 'process_low'

    conda "${moduleDir}/../../containers/features/environment.yml"
    container "${task.ext.image_prefix}features${task.ext.image_suffix}"

    input:
    tuple val(meta), val(kind), path(library, stageAs: 'library/*'), path(contigs, stageAs: 'contigs.fa')
    val inputs // its settings, and a digest of its code

    output:
    tuple val(meta), path('reads.npz'), emit: reads
    path 'versions.yml', emit: versions

    script:
    """
    echo ${inputs.settings} | base64 -d > settings.json
    amber reads \\
        --contigs contigs.fa \\
        --${kind} library/* \\
        --output reads.npz \\
        ${task.ext.args ?: ''} \\
        --settings settings.json --threads ${task.cpus}

    amber versions ${task.process} > versions.yml
    """

    stub:
    """
    touch reads.npz versions.yml
    """
}
