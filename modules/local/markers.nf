process AMBER_MARKERS {
    tag "${meta.id}:${chunk + 1}"
    label 'process_medium'

    conda "${moduleDir}/../../containers/features/environment.yml"
    container "${task.ext.image_prefix}features${task.ext.image_suffix}"

    input:
    tuple val(meta), path(contigs, stageAs: 'contigs.fa'), val(chunk), val(chunks)
    path hmm, stageAs: 'profiles.hmm'
    val inputs // its settings, and a digest of its code

    output:
    tuple val(meta), val(chunk), val(chunks), path('markers.npz'), emit: markers
    path 'versions.yml', emit: versions

    script:
    """
    echo ${inputs.settings} | base64 -d > settings.json
    amber markers \\
        --contigs contigs.fa \\
        ${hmm ? '--hmm profiles.hmm' : ''} \\
        --chunk ${chunk} --chunks ${chunks} \\
        --output markers.npz \\
        ${task.ext.args ?: ''} \\
        --settings settings.json --threads ${task.cpus}

    amber versions ${task.process} > versions.yml
    """

    stub:
    """
    touch markers.npz versions.yml
    """
}
