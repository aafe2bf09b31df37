include { AMBER_SETTINGS                 } from '../modules/local/settings'
include { AMBER_ASSESS                   } from '../modules/local/assess'
include { AMBER_RESOLVE                  } from '../modules/local/resolve'
include { AMBER_CORRECT                  } from '../modules/local/correct'
include { AMBER_DAMAGE                   } from '../modules/local/damage'
include { AMBER_DAMAGE as AMBER_CONTROLS } from '../modules/local/damage'
include { AMBER_DECONVOLVE               } from '../modules/local/deconvolve'
include { AMBER_CHIMERA                  } from '../modules/local/chimera'
include { AMBER_REPORT                   } from '../modules/local/report'
include { MAPPING                        } from '../subworkflows/local/mapping'
include { BINNING                        } from '../subworkflows/local/binning'
include { CATALOGUE                      } from '../subworkflows/local/catalogue'
include { QC                             } from '../subworkflows/local/qc'
include { assemblyOf ; binsOf ; byAssembly ; inOrder ; inputsOf ; preparationOf ; sheetOf } from '../subworkflows/local/channels'

def sourceDigest() {
    def sources = files("${projectDir}/src/amber/**").findAll { path -> !path.toString().contains('__pycache__') }
    return sources.sort().collect { path -> path.bytes.md5() }.join().md5()
}

def controlMeta(row) {
    return row.meta + [library: row.library, folder: "${row.meta.folder}controls/${row.library}/".toString()]
}

workflow AMBER {
    take:
    rows // one list: a map per library, as LIBRARIES gives them
    options
    changed_settings

    main:
    def hmm = options.hmm ? file(options.hmm, glob: false) : []
    tasks = AMBER_SETTINGS(groovy.json.JsonOutput.toJson(changed_settings), sourceDigest()).tasks

    libraries = MAPPING(rows).libraries.branch { row, _bam ->
        control: row.control
        sample: true
    }
    // An assembly that has only a table of depths has no alignments, and no preparation.
    inputs = byAssembly(libraries.sample).map { meta, contigs, files, preparation -> [meta, contigs, preparation ? files : [], preparation] }

    BINNING(rows.filter { _all -> !options.skip_binning }, libraries.sample.filter { _row -> !options.skip_binning }, hmm, tasks, options)
    runs = BINNING.out.results.branch { meta, _folder ->
        only: meta.runs == 1
        several: true
    }
    stored = inOrder(runs.several.map { meta, folder -> [assemblyOf(meta), meta.run, meta.runs, folder.resolve('run.abin')] })
    AMBER_RESOLVE(inputs.join(stored), hmm, inputsOf(tasks, 'resolve'))
    given = rows.flatMap { all -> options.skip_binning ? all.groupBy { row -> row.meta }.collect { meta, own -> [meta, binsOf(own)] } : [] }
    AMBER_ASSESS(inputs.join(given), hmm, inputsOf(tasks, 'assess'))
    results = runs.only.mix(AMBER_RESOLVE.out.results, AMBER_ASSESS.out.results).map { meta, folder -> [assemblyOf(meta), folder] }
    // Only the table has other binners' names, and only run.abin can say that there is no bin.
    bins = results.map { meta, folder -> [meta, folder.resolve(options.skip_binning ? 'contig_bins.tsv' : 'run.abin')] }

    binned = inputs.filter { _meta, _contigs, bams, _preparation -> bams }.join(bins)
    counted = BINNING.out.reads.mix(given.map { meta, _bins -> [meta, []] })
    AMBER_CORRECT(binned.join(counted).filter { _row -> !options.skip_correction }, inputsOf(tasks, 'deconvolve'))
    // Binning has written the damage tables already, for all but the contigs too short to bin.
    AMBER_DAMAGE(binned.filter { _row -> options.damage }, inputsOf(tasks, 'damage'))
    AMBER_DECONVOLVE(binned.filter { _row -> options.deconvolve }, inputsOf(tasks, 'deconvolve'))
    AMBER_CHIMERA(binned.filter { _row -> options.chimera }, inputsOf(tasks, 'chimera'))
    AMBER_CONTROLS(
        libraries.control
            .map { row, bam -> [row.meta, row, bam] }
            .combine(bins, by: 0)
            .map { _meta, row, bam, table -> [controlMeta(row), row.contigs, bam, preparationOf([row]), table] },
        inputsOf(tasks, 'damage'),
    )

    QC(rows, options, inputsOf(tasks, 'qc'))

    study = results
        .mix(AMBER_CONTROLS.out.results)
        .toList()
        .map { found -> [found.collectEntries()] }
        .combine(rows.map { all -> [all] })
        .map { folders, all ->
            def records = all.collect { row -> row.subMap('assembly', 'sample', 'control') + [run: folders[row.control ? controlMeta(row) : row.meta]] }
            sheetOf(records, 'input_%04d/folder')
        }
    CATALOGUE(rows, study.filter { _sheet -> !options.skip_catalogue }, AMBER_CORRECT.out.results, options, inputsOf(tasks, 'catalogue'))
    AMBER_REPORT(study, QC.out.results.ifEmpty([]), CATALOGUE.out.results.ifEmpty([]), inputsOf(tasks, 'report'))

    versions = AMBER_SETTINGS.out.versions.mix(
        MAPPING.out.versions,
        BINNING.out.versions,
        AMBER_RESOLVE.out.versions,
        AMBER_ASSESS.out.versions,
        AMBER_CORRECT.out.versions,
        AMBER_DAMAGE.out.versions,
        AMBER_DECONVOLVE.out.versions,
        AMBER_CHIMERA.out.versions,
        AMBER_CONTROLS.out.versions,
        QC.out.versions,
        CATALOGUE.out.versions,
        AMBER_REPORT.out.versions,
    )

    emit:
    results
    versions
}
