include { AMBER_SETTINGS   } from '../modules/local/settings'
include { AMBER_RESOLVE    } from '../modules/local/resolve'
include { AMBER_DAMAGE     } from '../modules/local/damage'
include { AMBER_DECONVOLVE } from '../modules/local/deconvolve'
include { AMBER_CHIMERA    } from '../modules/local/chimera'
include { BINNING          } from '../subworkflows/local/binning'
include { inOrder          } from '../subworkflows/local/channels'

def onlyIf(rows, wanted) {
    return rows.combine(wanted).filter { row -> row.last() }.map { row -> row[0..-2] }
}

workflow AMBER {
    take:
    contigs // [meta, FASTA]
    libraries // [meta, index, alignments]
    hmm
    changed_settings // JSON
    steps // [runs:, deconvolve:, chimera:]

    main:
    settings = AMBER_SETTINGS(changed_settings).settings
    inputs = contigs.join(inOrder(libraries))

    runs = BINNING(contigs, libraries, hmm, settings, steps.map { chosen -> chosen.runs }).results.branch { meta, _folder ->
        only: meta.runs == 1
        several: true
    }
    stored = inOrder(runs.several.map { meta, folder -> [meta.subMap('id'), meta.run, folder.resolve('run.abin')] })
    results = AMBER_RESOLVE(inputs.join(stored), hmm, settings).results.mix(runs.only)

    binned = inputs.join(results.map { meta, folder -> [meta.subMap('id'), folder.resolve('contig_bins.tsv')] })
    AMBER_DAMAGE(binned, settings)
    AMBER_DECONVOLVE(onlyIf(binned, steps.map { chosen -> chosen.deconvolve }), settings)
    AMBER_CHIMERA(onlyIf(binned, steps.map { chosen -> chosen.chimera }), settings)

    emit:
    results
}
