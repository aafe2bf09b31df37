process AMBER_MARKERS {
    tag "${meta.id}"
    label 'process_medium'

    input:
    tuple val(meta), path(contigs, stageAs: 'contigs.fa')
    path hmm, stageAs: 'profiles.hmm'
    path 'settings.json'

    output:
    tuple val(meta), path('markers.npz'), emit: markers

    script:
    """
    amber-markers \\
        --contigs contigs.fa \\
        ${hmm ? '--hmm profiles.hmm' : ''} \\
        --output markers.npz \\
        --settings settings.json --threads ${task.cpus}
    """

    stub:
    """
    touch markers.npz
    """
}
