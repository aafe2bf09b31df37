// Publishing replaces whole folders, so it must first be sure that nothing in them would be lost.

def ledgerOf(folder) {
    def ledger = folder.resolve('.amber/written.json')
    return ledger.exists() && ledger.text.endsWith('}') ? new groovy.json.JsonSlurper().parseText(ledger.text).files as Set : null
}

// A folder may hold only what an earlier run wrote, or a stub's empty files.
def strangersIn(folder, inputs) {
    def ours = ledgerOf(folder) ?: []
    def strangers = []
    folder.eachFileRecurse { path ->
        def name = folder.relativize(path).toString()
        if (path.normalize() in inputs) {
            error("${path.toUriString()}: this input would be replaced by the results; choose another --outdir")
        }
        if (!path.isDirectory() && !(name in ours) && !name.startsWith('.amber/') && path.size() > 0) {
            strangers.add(path)
        }
    }
    return strangers
}

def checkReplaceable(folder, inputs, was_claimed) {
    def strangers = folder.exists() ? strangersIn(folder, inputs) : []
    if (strangers && was_claimed && ledgerOf(folder) == null) {
        // A run was killed while it copied this. Without the ledger, there is no telling whose the files are.
        def aside = folder.resolveSibling("${folder.name}.interrupted-${System.currentTimeMillis()}".toString())
        folder.moveTo(aside)
        log.warn("${folder.toUriString()} was only half published, and is now ${aside.name}")
    }
    else if (strangers) {
        error("${strangers.first().toUriString()}: the pipeline did not write this, and would delete it; move it, or choose another --outdir")
    }
}

def checkOutdir(rows, options) {
    def outdir = file(options.outdir, glob: false)
    def inputs = rows.collectMany { row -> row.values().findAll { value -> value instanceof Path }.collect { path -> path.normalize() } } as Set
    def steps = ['binning', 'corrected', 'damage', 'deconvolve', 'chimera']
    def names = rows.collectMany { row -> (steps + ["controls/${row.library}/damage"]).collect { step -> "${row.meta.folder}${step}".toString() } }.unique() + ['study', 'qc', 'catalogue']
    def claims = outdir.resolve('pipeline_info/.folders')
    def claimed = claims.exists() ? claims.readLines() : []
    names.each { name -> checkReplaceable(outdir.resolve(name), inputs, name in claimed) }

    rows.findAll { row -> row.fastq_1 != null }.each { row ->
        def bam = outdir.resolve("${row.meta.folder}mapping/${row.library}.bam".toString())
        if (bam.normalize() in inputs || bam.exists() && !bam.resolveSibling("${row.library}.bowtie2.log").exists()) {
            error("${bam.toUriString()}: mapping would replace this; choose another --outdir")
        }
    }
    ['report.html', 'bins.tsv', 'control_depths.tsv', 'anomalies.tsv', 'genomes.tsv', 'species.tsv'].each { name ->
        def copy = outdir.resolve("summary/${name}".toString())
        if (copy.exists() && !claimed) {
            error("${copy.toUriString()}: the pipeline did not write this, and would replace it; move it, or choose another --outdir")
        }
    }
    claims.parent.mkdirs()
    claims.text = (claimed + names).unique().join('\n')
    return rows
}
