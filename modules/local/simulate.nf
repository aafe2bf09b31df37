process AMBER_SIMULATE {
    tag "${meta.id}"
    label 'process_single'

    conda "${moduleDir}/../../containers/features/environment.yml"
    container "${task.ext.image_prefix}features${task.ext.image_suffix}"

    input:
    val meta

    output:
    tuple val(meta), path('community/contigs.fa'), path('community/lib*.bam'), emit: community
    path 'versions.yml', emit: versions

    script:
    """
    amber simulate \\
        --output community \\
        --seed ${meta.seed} \\
        ${task.ext.args ?: ''}

    amber versions ${task.process} > versions.yml
    """

    stub:
    """
    mkdir community
    touch community/{contigs.fa,lib1.bam,lib2.bam} versions.yml
    """
}
