#!/usr/bin/env nextflow

include { AMBER           } from './workflows/amber'
include { READ_PARAMETERS } from './subworkflows/local/parameters'

workflow {
    READ_PARAMETERS()
    AMBER(
        READ_PARAMETERS.out.contigs,
        READ_PARAMETERS.out.libraries,
        READ_PARAMETERS.out.hmm,
        READ_PARAMETERS.out.settings,
        READ_PARAMETERS.out.steps,
    )
}
