// A task, since a write to S3 in an operator is interrupted when any task fails, which kills the others.
process SOFTWARE_VERSIONS {
    tag 'study'
    label 'process_tiny'

    conda "${moduleDir}/../../containers/features/environment.yml"
    container "${task.ext.image_prefix}features${task.ext.image_suffix}"

    input:
    val text

    output:
    path 'pipeline_info/software_versions.yml'

    script:
    """
    mkdir pipeline_info
    echo ${text.getBytes('UTF-8').encodeBase64()} | base64 -d ${task.ext.args ?: ''} > pipeline_info/software_versions.yml
    """

    stub:
    """
    mkdir pipeline_info
    touch pipeline_info/software_versions.yml
    """
}
