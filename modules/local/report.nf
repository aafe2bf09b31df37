// The sheet names its folders as input_0001/folder and so on.
process AMBER_REPORT {
    tag 'study'
    label 'process_single'

    conda "${moduleDir}/../../containers/report/environment.yml"
    container "${task.ext.image_prefix}report${task.ext.image_suffix}"

    input:
    tuple val(sheet), path(folders, stageAs: 'input_????/folder')
    path qc

    output:
    path 'study', emit: results
    path 'versions.yml', emit: versions

    script:
    """
    echo ${sheet.getBytes('UTF-8').encodeBase64()} | base64 -d > libraries.csv

    amber report \\
        --libraries libraries.csv \\
        ${qc ? '--anomalies qc/anomalies.tsv' : ''} \\
        --output study

    amber versions ${task.process} > versions.yml
    """

    stub:
    """
    mkdir study
    touch study/report.html study/bins.tsv versions.yml
    """
}
