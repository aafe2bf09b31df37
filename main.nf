#!/usr/bin/env nextflow

include { AMBER          } from './workflows/amber'
include { LIBRARIES      } from './subworkflows/local/libraries'
include { PIPELINE_INFO  } from './subworkflows/local/pipeline_info'
include { readParameters } from './subworkflows/local/parameters'

workflow {
    def given = readParameters(params)
    LIBRARIES(given.options)
    AMBER(LIBRARIES.out.rows, given.options, given.settings)
    PIPELINE_INFO(given, AMBER.out.versions.mix(LIBRARIES.out.versions))
}
