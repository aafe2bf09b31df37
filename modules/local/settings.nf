process AMBER_SETTINGS {
    tag 'study'
    label 'process_tiny'

    conda "${moduleDir}/../../containers/features/environment.yml"
    container "${task.ext.image_prefix}features${task.ext.image_suffix}"

    input:
    val changed

    output:
    path 'settings.json', emit: settings
    path 'versions.yml', emit: versions

    script:
    """
    echo ${changed.getBytes('UTF-8').encodeBase64()} | base64 -d > changed.json
    amber settings --settings changed.json > settings.json

    amber versions ${task.process} > versions.yml
    """

    stub:
    """
    echo ${changed.getBytes('UTF-8').encodeBase64()} | base64 -d > changed.json
    echo '{"encoder_restarts": 2}' > settings.json
    touch versions.yml
    """
}
