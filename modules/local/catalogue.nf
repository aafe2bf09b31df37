// The sheets name their files as input_0001/folder and mapped_0001/file, and so on.
process AMBER_CATALOGUE {
    tag 'study'
    label 'process_medium'

    conda "${moduleDir}/../../containers/report/environment.yml"
    container "${task.ext.image_prefix}report${task.ext.image_suffix}"

    input:
    tuple val(sheet), path(folders, stageAs: 'input_????/folder')
    tuple val(samples), path(bams, stageAs: 'mapped_????/file')
    path corrected, stageAs: 'corrected_????/folder'
    tuple path(references, stageAs: 'references_????/*'), path(checkm, stageAs: 'checkm_????/*'), path(gunc, stageAs: 'gunc_????/*'), path(gtdbtk, stageAs: 'gtdbtk_????/*')
    val inputs // its settings, and a digest of its code

    output:
    path 'catalogue', emit: results
    path 'versions.yml', emit: versions

    script:
    def given = [corrected: corrected, references: references, checkm: checkm, gunc: gunc, gtdbtk: gtdbtk]
    """
    echo ${inputs.settings} | base64 -d > settings.json
    echo ${sheet.getBytes('UTF-8').encodeBase64()} | base64 -d > libraries.csv
    echo ${samples.getBytes('UTF-8').encodeBase64()} | base64 -d > samples.csv
    amber catalogue \\
        --libraries libraries.csv \\
        ${samples ? '--samples samples.csv' : ''} \\
        ${given.findAll { _name, paths -> paths }.collect { name, _paths -> "--${name} ${name}_*/*" }.join(' ')} \\
        --output catalogue \\
        ${task.ext.args ?: ''} \\
        --settings settings.json --threads ${task.cpus}
    amber versions ${task.process} > versions.yml
    """

    stub:
    """
    mkdir catalogue
    touch catalogue/{genomes.tsv,species.tsv,representatives.fa.gz} versions.yml
    """
}
