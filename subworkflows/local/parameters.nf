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
    if ([options.input, options.mag, options.contigs ?: options.bam].findAll().size() > 1) {
        error('--input, --mag, and --contigs with --bam take the place of each other; give one')
    }
    if (!options.input && !options.mag && !options.contigs && !options.bam && !options.simulate) {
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
    [awsbatch: ['queue', 'aws_cli_path'], googlebatch: ['google_project']].each { profile, names ->
        def missing = (names + ['container_registry']).find { each -> !options[each] }
        if (profile in workflow.profile.tokenize(',') && missing) {
            error("--${missing} is required with -profile ${profile}")
        }
    }
}

// Whether the user gave it. Institutions' configurations set parameters of their own, which are passed over.
def isTyped(name) {
    def words = workflow.commandLine.tokenize().collect { word -> word.replace("'", '') }
    def listed = '-params-file' in words ? words[words.indexOf('-params-file') + 1] : null
    def text = listed && !listed.contains('://') && file(listed, glob: false).exists() ? file(listed, glob: false).text : ''
    return words.any { word -> word.tokenize('=')[0] == '--' + name } || text =~ '(?<![\\w-])' + java.util.regex.Pattern.quote(name) + '["\']? *:'
}

def checked(values, known) {
    return values.collectEntries { name, value ->
        if (!known.containsKey(name)) {
            error("--${name} is not a parameter; --help lists them")
        }
        [name, inRange(name, typed(name, value, known[name].type), known[name])]
    }
}

// A switch that was left at its default must not overrule the preset. Seqera Platform's form submits them all.
def isLeftAlone(name, value, about) {
    def is_default = about.type == 'boolean' && value == (about['default'] ?: false)
    return is_default && (System.getenv('TOWER_WORKFLOW_ID') || value && !isTyped(name))
}

// `settings` are those given for the binning stages; `options` are all the others.
def readParameters(values) {
    def schema = new groovy.json.JsonSlurper().parseText(file("${projectDir}/nextflow_schema.json").text)
    def known = schema['$defs'].values().collectEntries { group -> group['properties'] }
    def given = checked(values.findAll { name, value -> value != null && (known.containsKey(name) || isTyped(name)) }, known)
    if (given.help || given.help_all) {
        log.info(helpText(schema, given.help_all))
        exit(0)
    }
    def own = schema['$defs'].subMap('input_output_options', 'steps', 'catalogue', 'libraries', 'qc', 'execution').values().collectMany { group -> group['properties'].keySet() }
    checkTogether(given.subMap(own), known)
    return [options: given.subMap(own), settings: given.findAll { name, value -> !(name in own) && !isLeftAlone(name, value, known[name]) }.sort()]
}
