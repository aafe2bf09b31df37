process AMBER_FEATURES {
    tag "${meta.id}"
    label 'process_medium'

    input:
    tuple val(meta), path(contigs, stageAs: 'contigs.fa'), path(reads, stageAs: 'reads_*.npz')
    path 'settings.json'

    output:
    tuple val(meta), path('features.npz'), emit: features

    script:
    def libraries = [reads].flatten().collect { file -> "--reads ${file}" }.join(' ')
    """
    amber-features \\
        --contigs contigs.fa \\
        ${libraries} \\
        --output features.npz \\
        --settings settings.json --threads ${task.cpus}
    """

    stub:
    """
    touch features.npz
    """
}
