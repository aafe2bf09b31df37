// The sheet names its folders as input_0001/folder and so on.
// Seqera Platform lists only files that are published singly, so summary/ has copies of the main ones.
process AMBER_REPORT {
    tag 'study'
    label 'process_single'

    conda "${moduleDir}/../../containers/report/environment.yml"
    container "${task.ext.image_prefix}report${task.ext.image_suffix}"

    input:
    tuple val(sheet), path(folders, stageAs: 'input_????/folder')
    path qc
    path catalogue
    val code // a digest

    output:
    path 'study', emit: results
    path 'summary/*', emit: summary
    path 'versions.yml', emit: versions

    script:
    """
    echo ${sheet.getBytes('UTF-8').encodeBase64()} | base64 -d > libraries.csv
    amber report \\
        --libraries libraries.csv \\
        ${qc ? '--anomalies qc/anomalies.tsv' : ''} \\
        ${catalogue ? '--catalogue catalogue' : ''} \\
        ${task.ext.args ?: ''} \\
        --output study
    mkdir summary
    cp study/report.html study/*.tsv ${qc ? 'qc/anomalies.tsv' : ''} ${catalogue ? 'catalogue/{genomes,species}.tsv' : ''} summary
    amber versions ${task.process} > versions.yml
    """

    stub:
    """
    mkdir study summary
    touch {study,summary}/{report.html,bins.tsv} versions.yml
    """
}
