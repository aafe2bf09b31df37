// The sheet names its files as input_0001/file and so on.
process AMBER_QC {
    tag 'study'
    label 'process_low'

    conda "${moduleDir}/../../containers/qc/environment.yml"
    container "${task.ext.image_prefix}qc${task.ext.image_suffix}"

    input:
    tuple val(sheet), path(files, stageAs: 'input_????/file')
    path model, stageAs: 'model'
    val code // a digest

    output:
    path 'qc', emit: results
    path 'versions.yml', emit: versions

    script:
    """
    echo ${sheet.getBytes('UTF-8').encodeBase64()} | base64 -d > samples.csv

    amber qc ${model ? 'score --model model' : 'screen'} \\
        --samples samples.csv \\
        --output qc \\
        ${task.ext.args ?: ''} \\
        --threads ${task.cpus}

    amber versions ${task.process} > versions.yml
    """

    stub:
    """
    mkdir qc
    touch qc/anomalies.tsv versions.yml
    """
}
