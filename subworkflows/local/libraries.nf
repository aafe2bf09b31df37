// The study's libraries: from a samplesheet, from --contigs and --bam, from nf-core/mag, or simulated.

include { AMBER_SIMULATE             } from '../../modules/local/simulate'
include { rowsOfMag                  } from './mag'
include { checkOutdir                } from './outdir'
include { existing ; readSamplesheet } from './samplesheet'

// A name that is safe in a command and as a folder, and differs if the given one does: amber.core.names.encoded.
def encoded(name) {
    return java.net.URLEncoder.encode(name, 'UTF-8').replace('+', '%20').replace('*', '%2A').replaceAll('^\\.', '%2E').replaceAll('^-', '%2D')
}

def checkAssembly(rows, options) {
    def binned = rows.findAll { row -> !row.control }
    def odd = binned.find { row -> (row.depth == null) != (binned.first().depth == null) } ?: rows.find { row -> row.control && row.depth != null }
    if (odd) {
        error("${odd.place}, column depth: tables of depth must stand in for all of an assembly's samples, and for no blank")
    }
    if (options.skip_binning && rows.every { row -> row.bins == null }) {
        error("${rows.first().place}, column bins: --skip_binning needs the bins of ${rows.first().assembly}")
    }
    if (rows.every { row -> row.control }) {
        error("${rows.first().place}, column control: the assembly ${rows.first().assembly} has only controls")
    }
    def listed = rows.collectMany { row -> ['bam', 'depth', 'fastq_1', 'fastq_2'].findAll { column -> row[column] != null }.collect { column -> [row, column] } }
    listed.groupBy { entry -> entry[0][entry[1]] }.values().findAll { same -> same.size() > 1 }.each { same ->
        error("${same[1][0].place}, column ${same[1][1]}: this assembly has that file twice, which would count its reads twice")
    }
}

// Adds what tasks know a row by: meta, library, sample_id; and its number among its assembly's binned libraries.
def completed(rows, options) {
    ['assembly', 'sample'].each { column ->
        rows.groupBy { row -> row[column].toLowerCase() }.each { _name, alike ->
            def wrong = alike.find { row -> row[column] != alike.first()[column] || encoded(row[column]).size() > 200 }
            if (wrong) {
                error("${wrong.place}, column ${column}: ${wrong[column]} is too long for a file's name, or differs from another only in letter case")
            }
        }
    }
    return rows.groupBy { row -> row.assembly }.values().collectMany { group ->
        checkAssembly(group, options)
        def binned = group.findAll { row -> !row.control }
        group.withIndex().collect { row, at ->
            def earlier = group.take(at).count { other -> other.sample == row.sample }
            row + [
                // With --contigs there is one assembly, and its folders lie in --outdir itself.
                meta: [id: encoded(row.assembly), folder: options.contigs ? '' : "assemblies/${encoded(row.assembly)}/".toString()],
                sample_id: encoded(row.sample),
                library: encoded(row.sample) + (earlier ? "+${earlier + 1}".toString() : ''),
                number: at,
                count: binned.size(),
                library_type: row.library_type ?: options.library_type,
                udg: row.udg ?: options.udg,
            ]
        }
    }
}

def rowsOfOptions(options) {
    def bams = options.bam.tokenize(',').collectMany { pattern -> existing(pattern) }
    def assemblies = existing(options.contigs)
    if (assemblies.size() > 1) {
        error("--contigs: ${options.contigs} matches ${assemblies.size()} files; list several assemblies in a samplesheet")
    }
    def contigs = assemblies.first()
    def is_unique = bams.toUnique { bam -> bam.name.toLowerCase() }.size() == bams.size()
    return bams.withIndex().collect { bam, at ->
        [place: '--bam', assembly: 'assembly', contigs: contigs, sample: (is_unique ? '' : "${at + 1}_") + bam.name, bam: bam, control: false]
    }.collect { row -> row + [sample: row.sample.toString()] }
}

def givenRows(options) {
    return completed(options.input ? readSamplesheet(options.input) : (options.mag ? rowsOfMag(options.mag) : rowsOfOptions(options)), options)
}

workflow LIBRARIES {
    take:
    options

    main:
    if (options.input || options.contigs || options.mag) {
        rows = channel.value(checkOutdir(givenRows(options), options))
        versions = channel.empty()
    }
    else {
        AMBER_SIMULATE(channel.of(1, 2).map { seed -> [id: "site${seed}".toString(), seed: seed] })
        rows = AMBER_SIMULATE.out.community
            .flatMap { meta, contigs, bams ->
                (bams instanceof Path ? [bams] : bams).collect { bam -> [assembly: meta.id, contigs: contigs, sample: "${meta.id}_${bam.baseName}".toString(), bam: bam, control: false] }
            }
            .toSortedList { row -> row.sample }
            .map { all -> checkOutdir(completed(all, options), options) }
        versions = AMBER_SIMULATE.out.versions
    }

    emit:
    rows
    versions
}
