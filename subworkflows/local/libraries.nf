// The study's libraries: from a samplesheet, from --contigs and --bam, or simulated.

include { AMBER_SIMULATE                   } from '../../modules/local/simulate'
include { checkStageable ; readSamplesheet } from './samplesheet'

// A name that is safe in a command and as a folder, and differs if the given one does: amber.core.names.encoded.
def encoded(name) {
    return java.net.URLEncoder.encode(name, 'UTF-8').replace('+', '%20').replace('*', '%2A').replaceAll('^\\.', '%2E').replaceAll('^-', '%2D')
}

def checkAssembly(rows) {
    if (rows.every { row -> row.control }) {
        error("${rows.first().place}, column control: the assembly ${rows.first().assembly} has only controls")
    }
    def listed = rows.collectMany { row -> ['bam', 'fastq_1', 'fastq_2'].findAll { column -> row[column] != null }.collect { column -> [row, column] } }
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
        checkAssembly(group)
        def binned = group.findAll { row -> !row.control }
        group.withIndex().collect { row, at ->
            def earlier = group.take(at).count { other -> other.sample == row.sample }
            row + [
                meta: [id: encoded(row.assembly)],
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

def existing(pattern) {
    def literal = file(pattern, glob: false)
    def found = literal.exists() ? [literal] : files(pattern).findAll { path -> path.exists() }.sort()
    if (!found) {
        error("${pattern}: no such file")
    }
    return found.collect { path -> checkStageable(pattern, path) }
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

// Publishing replaces a whole folder, so it may hold only what an earlier run wrote, or a stub's empty files.
def checkReplaceable(folder, inputs) {
    def ledger = folder.resolve('.amber/written.json')
    def ours = ledger.exists() ? new groovy.json.JsonSlurper().parseText(ledger.text).files as Set : []
    if (folder.exists()) {
        folder.eachFileRecurse { path ->
            def name = folder.relativize(path).toString()
            if (!path.isDirectory() && !(name in ours) && !name.startsWith('.amber/') && path.size() > 0) {
                error("${path}: the pipeline did not write this, and would delete it; move it, or choose another --outdir")
            }
            if (path.normalize() in inputs) {
                error("${path}: this input would be replaced by the results; choose another --outdir")
            }
        }
    }
}

def checkOutdir(rows, options) {
    def outdir = file(options.outdir, glob: false)
    def inputs = rows.collectMany { row -> row.values().findAll { value -> value instanceof Path }.collect { path -> path.normalize() } } as Set
    def folders = rows.collectMany { row ->
        def home = options.contigs ? outdir : outdir.resolve("assemblies/${row.meta.id}")
        ['binning', 'damage', 'deconvolve', 'chimera', "controls/${row.library}/damage"].collect { name -> home.resolve(name.toString()) }
    }
    (folders.unique() + [outdir.resolve('study'), outdir.resolve('qc')]).each { folder -> checkReplaceable(folder, inputs) }
    rows.findAll { row -> row.bam == null }.each { row ->
        def bam = outdir.resolve("assemblies/${row.meta.id}/mapping/${row.library}.bam")
        if (bam.normalize() in inputs || bam.exists() && !bam.resolveSibling("${row.library}.bowtie2.log").exists()) {
            error("${bam}: mapping would replace this; choose another --outdir")
        }
    }
    return rows
}

workflow LIBRARIES {
    take:
    options

    main:
    if (options.input || options.contigs) {
        rows = channel.value(checkOutdir(completed(options.input ? readSamplesheet(options.input) : rowsOfOptions(options), options), options))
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
