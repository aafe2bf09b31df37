include { AMBER_SETTINGS                 } from '../modules/local/settings'
include { AMBER_RESOLVE                  } from '../modules/local/resolve'
include { AMBER_DAMAGE                   } from '../modules/local/damage'
include { AMBER_DAMAGE as AMBER_CONTROLS } from '../modules/local/damage'
include { AMBER_DECONVOLVE               } from '../modules/local/deconvolve'
include { AMBER_CHIMERA                  } from '../modules/local/chimera'
include { AMBER_REPORT                   } from '../modules/local/report'
include { MAPPING                        } from '../subworkflows/local/mapping'
include { BINNING                        } from '../subworkflows/local/binning'
include { QC                             } from '../subworkflows/local/qc'
include { byAssembly ; inOrder ; preparationOf ; sheetOf } from '../subworkflows/local/channels'

workflow AMBER {
    take:
    rows // one list: a map per library, as LIBRARIES gives them
    options
    changed_settings

    main:
    def hmm = options.hmm ? file(options.hmm, glob: false) : []
    settings = AMBER_SETTINGS(groovy.json.JsonOutput.toJson(changed_settings)).settings

    libraries = MAPPING(rows).libraries.branch { row, _bam ->
        control: row.control
        sample: true
    }
    BINNING(rows, libraries.sample, hmm, settings, options)
    runs = BINNING.out.results.branch { meta, _folder ->
        only: meta.runs == 1
        several: true
    }
    inputs = byAssembly(libraries.sample)
    stored = inOrder(runs.several.map { meta, folder -> [meta.subMap('id'), meta.run, meta.runs, folder.resolve('run.abin')] })
    results = AMBER_RESOLVE(inputs.join(stored), hmm, settings).results.mix(runs.only).map { meta, folder -> [meta.subMap('id'), folder] }

    bins = results.map { meta, folder -> [meta, folder.resolve('run.abin')] }
    // Binning has written the damage tables already, for all but the contigs too short to bin.
    AMBER_DAMAGE(inputs.join(bins).filter { _row -> options.damage }, settings)
    AMBER_DECONVOLVE(inputs.join(bins).filter { _row -> options.deconvolve }, settings)
    AMBER_CHIMERA(inputs.join(bins).filter { _row -> options.chimera }, settings)
    AMBER_CONTROLS(
        libraries.control
            .map { row, bam -> [row.meta, row, bam] }
            .combine(bins, by: 0)
            .map { meta, row, bam, table -> [meta + [library: row.library], row.contigs, bam, preparationOf([row]), table] },
        settings,
    )

    QC(rows, options)
    study = results
        .mix(AMBER_CONTROLS.out.results)
        .toList()
        .map { found -> [found.collectEntries()] }
        .combine(rows.map { all -> [all] })
        .map { folders, all ->
            def records = all.collect { row ->
                row.subMap('assembly', 'sample', 'control') + [run: folders[row.meta + (row.control ? [library: row.library] : [:])]]
            }
            sheetOf(records, 'folder')
        }
    AMBER_REPORT(study, QC.out.results.ifEmpty([]))

    versions = AMBER_SETTINGS.out.versions.mix(
        MAPPING.out.versions,
        BINNING.out.versions,
        AMBER_RESOLVE.out.versions,
        AMBER_DAMAGE.out.versions,
        AMBER_DECONVOLVE.out.versions,
        AMBER_CHIMERA.out.versions,
        AMBER_CONTROLS.out.versions,
        QC.out.versions,
        AMBER_REPORT.out.versions,
    )

    emit:
    results
    versions
}
