// Each task's own settings, and a digest of the code that it runs.
process AMBER_SETTINGS {
    tag 'study'
    label 'process_tiny'

    conda "${moduleDir}/../../containers/features/environment.yml"
    container "${task.ext.image_prefix}features${task.ext.image_suffix}"

    input:
    val changed
    val source // a digest of the clone's, so that this runs again when any of it changes

    output:
    path 'tasks.json', emit: tasks
    path 'versions.yml', emit: versions

    script:
    """
    echo ${changed.getBytes('UTF-8').encodeBase64()} | base64 -d > changed.json
    amber settings --by-task --settings changed.json ${task.ext.args ?: ''} > tasks.json
    amber versions ${task.process} > versions.yml
    """

    stub:
    """
    echo ${changed.getBytes('UTF-8').encodeBase64()} | base64 -d > changed.json
    echo '{"embed": {"settings": {"encoder_restarts": 2}, "code": ""}}' > tasks.json
    touch versions.yml
    """
}
