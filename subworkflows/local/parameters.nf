// Checks the parameters against nextflow_schema.json.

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

def helpText(schema, with_hidden) {
    def groups = schema['$defs'].values().collect { group ->
        def lines = group['properties'].findAll { _name, about -> with_hidden || !about.hidden }.collect { name, about ->
            "  --${name.padRight(22)} ${about.description}" + (about.containsKey('default') ? " [${about['default']}]" : '')
        }
        lines ? ([group.title] + lines).join('\n') : null
    }.findAll()
    return (['nextflow run amber -profile docker --input SAMPLESHEET --outdir DIR'] + groups).join('\n\n')
}

def checkTogether(options, known) {
    if (!options.outdir) {
        error('--outdir is required; --help lists the parameters')
    }
    if (options.input && (options.contigs || options.bam)) {
        error('--input takes the place of --contigs and --bam; give one or the other')
    }
    if (!options.input && !options.contigs && !options.bam && !options.simulate) {
        error('--input is required; --help lists the parameters')
    }
    if (!options.contigs != !options.bam) {
        error("--${options.bam ? 'contigs' : 'bam'} is required with --${options.bam ? 'bam' : 'contigs'}")
    }
    options.each { name, value ->
        if (known[name].exists && !file(value, glob: false).exists()) {
            error("--${name}: ${value}: no such file")
        }
    }
    [awsbatch: 'queue', googlebatch: 'google_project'].each { profile, name ->
        def missing = [name, 'container_registry'].find { each -> !options[each] }
        if (profile in workflow.profile.tokenize(',') && missing) {
            error("--${missing} is required with -profile ${profile}")
        }
    }
}

// `settings` are those given for the binning stages; `options` are all the others.
def readParameters() {
    def schema = new groovy.json.JsonSlurper().parseText(file("${projectDir}/nextflow_schema.json").text)
    def known = schema['$defs'].values().collectEntries { group -> group['properties'] }
    def given = params.findAll { _name, value -> value != null }.collectEntries { name, value ->
        if (!known.containsKey(name)) {
            error("--${name} is not a parameter; --help lists them")
        }
        [name, inRange(name, typed(name, value, known[name].type), known[name])]
    }
    if (given.help || given.help_all) {
        log.info(helpText(schema, given.help_all))
        exit(0)
    }
    def own = schema['$defs'].subMap('input_output_options', 'steps', 'libraries', 'qc', 'execution').values().collectMany { group -> group['properties'].keySet() }
    checkTogether(given.subMap(own), known)
    return [options: given.subMap(own), settings: given.findAll { name, _value -> !(name in own) }.sort()]
}
