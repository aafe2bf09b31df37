process AMBER_EXPORT {
    tag "${meta.id}"
    label 'process_low'

    conda "${moduleDir}/../../containers/report/environment.yml"
    container "${task.ext.image_prefix}report${task.ext.image_suffix}"

    input:
    tuple val(meta), path(contigs, stageAs: 'contigs.fa'), path(reads, stageAs: 'reads_*.npz'), val(preparation), path(markers, stageAs: 'markers_*.npz'), path(features), path(embedding), path(binning)
    val inputs // its settings, and a digest of its code

    output:
    tuple val(meta), path("${meta.folder}binning"), emit: results
    path 'versions.yml', emit: versions

    script:
    def libraries = [reads].flatten().collect { file -> "--reads ${file}" }.join(' ')
    def chunks = [markers].flatten().collect { file -> "--markers ${file}" }.join(' ')
    """
    echo ${inputs.settings} | base64 -d > settings.json
    amber export \\
        --contigs contigs.fa \\
        ${libraries} ${preparation} \\
        ${chunks} \\
        --features ${features} \\
        --embedding ${embedding} \\
        --binning ${binning} \\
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
