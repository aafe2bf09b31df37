// From [meta, number, count, item] to [meta, items], as soon as each group is whole.
// Tasks finish in any order, and results must not depend on it.
def inOrder(numbered) {
    return numbered
        .map { meta, number, count, item -> [groupKey(meta, count), [number, item]] }
        .groupTuple()
        .map { key, pairs -> [key.getGroupTarget(), pairs.toSorted { pair -> pair[0] }.collect { pair -> pair[1] }] }
}

// The options that say how each library was made.
def preparationOf(rows) {
    if (rows.first().depth != null) {
        return ''
    }
    return "--library-type ${rows.collect { row -> row.library_type }.join(',')} --udg ${rows.collect { row -> row.udg }.join(',')}".toString()
}

// From [row, file] to [meta, contigs, files, preparation].
def byAssembly(libraries) {
    return inOrder(libraries.map { row, item -> [row.meta, row.number, row.count, [row, item]] }).map { meta, pairs ->
        def rows = pairs.collect { pair -> pair[0] }
        [meta, rows.first().contigs, pairs.collect { pair -> pair[1] }, preparationOf(rows)]
    }
}

// [CSV, paths] for a task that stages those paths as `staged` says, such as input_%04d/file.
// Users' names reach tasks only this way.
def sheetOf(records, staged) {
    def paths = records.collectMany { record -> record.values().findAll { value -> value instanceof Path } }.unique()
    def lines = records.collect { record ->
        def cells = record.values().collect { value -> value instanceof Path ? String.format(staged, paths.indexOf(value) + 1) : (value ?: '').toString() }
        cells.collect { cell -> '"' + cell.replace('"', '""') + '"' }.join(',')
    }
    return [records ? ([records.first().keySet().join(',')] + lines).join('\n') : '', paths]
}

// From the file of AMBER_SETTINGS, what one kind of task depends on. A stub's file lacks most kinds.
def inputsOf(tasks, name) {
    return tasks.map { file ->
        def own = new groovy.json.JsonSlurper().parseText(file.text)[name] ?: [settings: [:], code: '']
        [settings: groovy.json.JsonOutput.toJson(own.settings).getBytes('UTF-8').encodeBase64().toString(), code: own.code]
    }
}

// A library's meta, or a run's, reduced to its assembly's.
def assemblyOf(meta) {
    return meta.subMap('id', 'folder')
}

def fastqOf(row) {
    return [row.fastq_1, row.fastq_2].findAll { path -> path != null }
}

// The bins that any of an assembly's rows gives, or [] for none.
def binsOf(rows) {
    return rows.collect { row -> row.bins }.findAll { path -> path != null }.take(1)
}
