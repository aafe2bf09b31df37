process AMBER_SETTINGS {
    label 'process_single'

    input:
    val changed

    output:
    path 'settings.json', emit: settings

    script:
    def encoded = changed.getBytes('UTF-8').encodeBase64()
    """
    echo ${encoded} | base64 -d > changed.json
    amber-settings --settings changed.json > settings.json
    """

    stub:
    """
    echo ${changed.getBytes('UTF-8').encodeBase64()} | base64 -d > changed.json
    echo '{"encoder_restarts": 2}' > settings.json
    """
}
