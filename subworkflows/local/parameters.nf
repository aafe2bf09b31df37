// Checks the parameters against nextflow_schema.json, and turns them into channels.

// From 25.10 the command line gives every value as a string.
def typed(name, value, type) {
    def text = value.toString()
    if (type == 'string' && !(value instanceof Boolean)) {
        return text
    }
    if (type == 'boolean' && text.toLowerCase() in ['true', 'false']) {
        return text.toBoolean()
    }
    if (type == 'integer' && text.isLong()) {
        return text.toLong()
    }
    if (type == 'number' && text.isDouble()) {
        return text.toDouble()
    }
    error("--${name} is ${text}; it must be of type ${type}")
}

def inRange(name, value, about) {
    if (about['enum'] && !(value in about['enum'])) {
        error("--${name} is ${value}; it must be one of ${about['enum'].join(', ')}")
    }
    if (about.minimum != null && value < about.minimum) {
        error("--${name} is ${value}; it must be at least ${about.minimum}")
    }
    if (about.maximum != null && value > about.maximum) {
        error("--${name} is ${value}; it must be at most ${about.maximum}")
    }
    return value
}

def helpText(schema) {
    def groups = schema['$defs'].values().collect { group ->
        def lines = group['properties'].collect { name, about ->
            "  --${name.padRight(22)} ${about.description}" + (about.containsKey('default') ? " [${about['default']}]" : '')
        }
        ([group.title] + lines).join('\n')
    }
    return (['nextflow run amber --contigs FASTA --bam BAM[,BAM...] --outdir DIR'] + groups).join('\n\n')
}

def givenParameters(schema) {
    def known = schema['$defs'].values().collectEntries { group -> group['properties'] }
    def given = params.findAll { _name, value -> value != null }
    return given.collectEntries { name, value ->
        if (!known.containsKey(name)) {
            error("--${name} is not a parameter; --help lists them")
        }
        [name, inRange(name, typed(name, value, known[name].type), known[name])]
    }
}

def existing(pattern) {
    def literal = file(pattern, glob: false)
    def found = literal.exists() ? [literal] : files(pattern).findAll { path -> path.exists() }.sort()
    if (!found) {
        error("${pattern}: no such file")
    }
    return found
}

// Publishing replaces the whole folder, so it may hold only what an earlier run wrote.
def checkReplaceable(folder) {
    def ledger = folder.resolve('.amber/written.json')
    def ours = ledger.exists() ? new groovy.json.JsonSlurper().parseText(ledger.text).files : []
    if (folder.exists()) {
        folder.eachFileRecurse { path ->
            def name = folder.relativize(path).toString()
            if (!path.isDirectory() && !(name in ours) && !name.startsWith('.amber/')) {
                error("${path}: the pipeline did not write this, and would delete it; choose another --outdir")
            }
        }
    }
}

workflow READ_PARAMETERS {
    main:
    def schema = new groovy.json.JsonSlurper().parseText(file("${projectDir}/nextflow_schema.json").text)
    def given = givenParameters(schema)
    if (given.help) {
        log.info(helpText(schema))
        exit(0)
    }
    schema['$defs'].files.required.each { name ->
        if (!given[name]) {
            error("--${name} is required; --help lists the parameters")
        }
    }

    def chosen = given.subMap(schema['$defs'].steps['properties'].keySet())
    def folders = ['binning', 'damage', 'deconvolve', 'chimera']
    folders.each { name -> checkReplaceable(file(given.outdir, glob: false).resolve(name)) }

    def meta = [id: 'assembly']
    def bams = given.bam.tokenize(',').collectMany { pattern -> existing(pattern) }
    if (bams.toUnique().size() < bams.size()) {
        error('--bam names a file twice, which would count its reads twice')
    }
    def changed = given.findAll { name, _value -> !schema['$defs'].files['properties'].containsKey(name) && !chosen.containsKey(name) }

    contigs = channel.of([meta, existing(given.contigs).first()])
    libraries = channel.fromList(bams.withIndex().collect { bam, index -> [meta, index, bam] })
    hmm = channel.value(given.hmm ? existing(given.hmm) : [])
    settings = channel.value(groovy.json.JsonOutput.toJson(changed.sort()))
    steps = channel.value(chosen)

    emit:
    contigs
    libraries
    hmm
    settings
    steps
}
