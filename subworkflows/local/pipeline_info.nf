// The parameters and software versions of a run, beside Nextflow's own trace and timeline.

include { SOFTWARE_VERSIONS } from '../../modules/local/versions'

workflow PIPELINE_INFO {
    take:
    given
    versions

    main:
    def folder = file(given.options.outdir, glob: false).resolve('pipeline_info')
    folder.mkdirs()
    def parameters = groovy.json.JsonOutput.toJson((given.options + given.settings).sort())
    folder.resolve("params_${given.options.trace_report_suffix}.json").text = groovy.json.JsonOutput.prettyPrint(parameters) + '\n'

    listed = versions
        .map { path -> path.text }
        .unique()
        .mix(channel.of("Workflow:\n  amber: \"${workflow.manifest.version}\"\n  nextflow: \"${nextflow.version}\"\n".toString()))
        .toSortedList()
        .map { texts -> texts.join() }
    SOFTWARE_VERSIONS(listed)
}
