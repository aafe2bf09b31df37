// Anomalous samples, among the cohort or against --qc_model.

include { AMBER_QC_SUMMARISE } from '../../modules/local/qc_summarise'
include { AMBER_QC           } from '../../modules/local/qc'
include { sheetOf            } from './channels'

// A sample's reads may be listed under several assemblies, and count once:
// each FASTQ file, and the alignments to the first assembly.
def samplesOf(rows) {
    return rows.groupBy { row -> row.sample }.values().collect { listed ->
        def own = listed.findAll { row -> row.meta == listed.first().meta }
        def reads = (own.collect { row -> row.bam } + listed.collectMany { row -> [row.fastq_1, row.fastq_2] }).findAll { path -> path != null }.unique()
        [
            meta: [id: own.first().sample_id],
            reads: reads,
            contigs: reads.any { path -> path.name.toLowerCase().endsWith('.cram') } ? own.first().contigs : [],
            cells: own.first().subMap('sample', 'control') + ['subject', 'profile'].collectEntries { name -> [name, listed.findResult { row -> row[name] }] },
        ]
    }
}

workflow QC {
    take:
    rows
    options
    code

    main:
    // One sample alone has nothing to be compared with.
    samples = rows.map { all -> samplesOf(all) }.filter { all -> !options.skip_qc && (options.qc_model || all.size() > 1) }
    AMBER_QC_SUMMARISE(samples.flatMap { all -> all.findAll { sample -> sample.reads }.collect { sample -> [sample.meta, sample.reads, sample.contigs] } }, code)
    sheet = AMBER_QC_SUMMARISE.out.summary
        .toList()
        .map { found -> [found.collectEntries()] }
        .combine(samples.map { all -> [all] })
        .map { summaries, all -> all.collect { sample -> sample.cells + [reads: summaries[sample.meta]] } }
        .map { records -> records.findAll { record -> record.reads != null || record.profile != null } }
        .filter { records -> !records.isEmpty() }
        .map { records -> sheetOf(records, 'input_%04d/file') }
    results = AMBER_QC(sheet, options.qc_model ? file(options.qc_model, glob: false) : [], code).results
    versions = AMBER_QC_SUMMARISE.out.versions.mix(AMBER_QC.out.versions)

    emit:
    results
    versions
}
