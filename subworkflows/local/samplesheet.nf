// Reads a samplesheet as spreadsheets save it, and checks it against assets/schema_input.json.

def cellsOf(line, mark) {
    def cell = mark + ' *(?:"((?:[^"]|"")*)" *(?=' + mark + '|$)|([^' + mark + ']*))'
    return (mark + line).findAll(cell) { _whole, quoted, bare -> (quoted == null ? bare : quoted.replace('""', '"')).replace('\u00a0', ' ').trim() }
}

def headingsOf(line, mark) {
    return cellsOf(line, mark).collect { cell -> cell.toLowerCase().replaceAll('^#+ *', '').replaceAll('[ -]+', '_') }
}

// Nextflow stages files with a shell command, in which it leaves these characters unquoted.
def checkStageable(place, path) {
    if (path.toString() =~ '[*?]|\\$[^(]') {
        error("${place}: ${path.toUriString()}: Nextflow cannot stage a path that has \$, * or ?; rename it")
    }
    return path
}

def existing(pattern) {
    def literal = file(pattern, glob: false)
    def found = literal.exists() ? [literal] : files(pattern).findAll { path -> path.exists() }.sort()
    if (!found) {
        error("${pattern}: no such file")
    }
    return found.collect { path -> checkStageable(pattern, path) }
}

def locate(place, sheet, cell, may_be_folder) {
    def candidates = cell =~ '^(/|[a-z0-9]+://)' ? [file(cell, glob: false)] : [sheet.resolveSibling(cell), file(cell, glob: false)]
    def found = candidates.collect { path -> path.normalize() }.find { path -> path.exists() }
    if (found == null) {
        error("${place}: ${cell}: no such file")
    }
    if (found.isDirectory() ? !may_be_folder : found.size() == 0) {
        error("${place}: ${cell}: it is ${found.isDirectory() ? 'a folder' : 'empty'}")
    }
    return checkStageable(place, found)
}

def valueOf(place, sheet, cell, about, is_required) {
    if (!cell || cell == 'NA' && !is_required) {
        return null
    }
    if (about.type == 'boolean') {
        if (!(cell.toLowerCase() in ['true', 'yes', 'y', '1', 'false', 'no', 'n', '0'])) {
            error("${place}: ${cell}: ${about.errorMessage}")
        }
        return cell.toLowerCase() in ['true', 'yes', 'y', '1']
    }
    if (about['enum'] && !(cell.toLowerCase() in about['enum']) || about.pattern && !(cell.toLowerCase() =~ about.pattern)) {
        error("${place}: ${cell}: ${about.errorMessage}")
    }
    if (about.format in ['file-path', 'path']) {
        return locate(place, sheet, cell, about.format == 'path')
    }
    return about['enum'] ? cell.toLowerCase() : java.text.Normalizer.normalize(cell, java.text.Normalizer.Form.valueOf('NFC')).replaceAll('(?U)\\s+', ' ')
}

def checkRow(row, schema) {
    schema.required.each { name ->
        if (row[name] == null) {
            error("${row.place}, column ${name}: it is empty")
        }
    }
    def kinds = ['bam', 'fastq_1', 'depth'].findAll { name -> row[name] != null }
    if (kinds.size() != 1) {
        error("${row.place}, column bam: give either ${kinds ? kinds.take(2).join(' or ') + ', not both' : 'bam, fastq_1 or depth'}")
    }
    if (row.fastq_2 != null && row.fastq_1 == null) {
        error("${row.place}, column fastq_2: it needs fastq_1")
    }
}

def checkSame(rows, key, columns) {
    rows.groupBy { row -> row[key] }.each { name, group ->
        columns.each { column ->
            def filled = group.findAll { row -> row[column] != null }
            def other = filled.find { row -> row[column] != filled.first()[column] }
            if (other) {
                error("${other.place}, column ${column}: it differs from an earlier row of the ${key} ${name}")
            }
        }
    }
}

def readSamplesheet(name) {
    def schema = new groovy.json.JsonSlurper().parseText(file("${projectDir}/assets/schema_input.json").text).items
    def sheet = file(name, glob: false)
    def text = sheet.getText('UTF-8').replace('\ufeff', '')
    if (text.contains('\ufffd')) {
        error("${name}: not UTF-8 text; save it as CSV in UTF-8")
    }
    // A quoted cell may span lines.
    def lines = (text.readLines().join('\n') + '\n').findAll('(?:[^"\n]++|(?<![^\t;,\n])"(?:[^"\t]++|"")*+"(?=[\t;,\n])|")*+\n').collect { row -> row.replace('\n', ' ') }
    def marks = [',', '\t', ';']
    def top = lines.findIndexOf { line -> marks.any { mark -> headingsOf(line, mark).intersect(schema['properties'].keySet()).size() > 1 } }
    if (top < 0) {
        error("${name}: it needs a header that has ${schema.required.join(', ')}, and bam or fastq_1")
    }
    def mark = marks.max { each -> headingsOf(lines[top], each).intersect(schema['properties'].keySet()).size() }
    def header = headingsOf(lines[top], mark)
    schema['properties'].keySet().each { column ->
        if (header.count(column) > 1 || column in schema.required && !(column in header)) {
            error("${name}, row ${top + 1}, column ${column}: the header ${column in header ? 'has it twice' : 'lacks it'}")
        }
    }
    header.findAll { column -> column && !schema['properties'].containsKey(column) }.each { column -> log.warn("${name}: the column ${column} is not used") }

    def rows = (top + 1..<lines.size()).findResults { number ->
        def cells = cellsOf(lines[number], mark)
        def place = "${name}, row ${number + 1}"
        if (!cells.any() || cells.first().startsWith('#') && !cells.tail().any()) {
            return null
        }
        if (cells.drop(header.size()).any()) {
            error("${place}: it has more cells than the header")
        }
        def row = schema['properties'].collectEntries { column, about ->
            [column, valueOf("${place}, column ${column}", sheet, column in header ? cells[header.indexOf(column)] : '', about, column in schema.required)]
        }
        row + [place: place, control: row.control ?: false]
    }
    if (!rows) {
        error("${name}: it has no row below the header")
    }
    rows.each { row -> checkRow(row, schema) }
    checkSame(rows, 'assembly', ['bins', 'contigs'])
    checkSame(rows, 'sample', ['control', 'profile', 'subject'])
    return rows
}
