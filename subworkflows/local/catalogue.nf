// The study's species, and each one's abundance. Samples with FASTQ are mapped to the representatives for that.

include { AMBER_CATALOGUE                  } from '../../modules/local/catalogue'
include { AMBER_CATALOGUE as AMBER_SPECIES } from '../../modules/local/catalogue'
include { BOWTIE2_BUILD as SPECIES_INDEX   } from '../../modules/local/bowtie2_build'
include { BOWTIE2_ALIGN as SPECIES_ALIGN   } from '../../modules/local/bowtie2_align'
include { fastqOf ; sheetOf                } from './channels'
include { existing                         } from './samplesheet'

// Each library once, though it may be listed under several assemblies.
def fastqLibraries(rows) {
    return rows.findAll { row -> row.fastq_1 != null }.toUnique { row -> [row.sample, row.fastq_1] }.groupBy { row -> row.sample }.values().collectMany { own ->
        own.withIndex().collect { row, at -> [[id: 'species', folder: '', library: "${row.sample_id}+${at + 1}".toString()], row] }
    }
}

workflow CATALOGUE {
    take:
    rows
    study // the sheet of runs, and their folders
    corrected
    options
    inputs

    main:
    def given = ['references', 'checkm', 'gunc', 'gtdbtk'].collect { name -> options[name] ? options[name].tokenize(',').collectMany { pattern -> existing(pattern) } : [] }
    libraries = rows.flatMap { all -> fastqLibraries(all) }
    to_map = study.combine(libraries.count()).filter { _sheet, _folders, count -> count > 0 }.map { sheet, folders, _count -> [sheet, folders] }
    AMBER_SPECIES(to_map, ['', []], [], [[], given[1], [], []], inputs)

    // A study without any genome has only the 28 bytes that end a BGZF file.
    species = AMBER_SPECIES.out.results
        .map { folder -> [[id: 'species'], folder.resolve('representatives.fa.gz')] }
        .filter { _meta, fasta -> fasta.size() != 28 }
    SPECIES_ALIGN(libraries.combine(SPECIES_INDEX(species).index).map { meta, row, _species, index -> [meta, fastqOf(row), index] })
    mapped = libraries
        .join(SPECIES_ALIGN.out.bam)
        .toSortedList { entry -> entry[0].library }
        .map { all -> sheetOf(all.collect { entry -> entry[1].subMap('sample', 'control', 'library_type', 'udg') + [bam: entry[2]] }, 'mapped_%04d/file') }
    folders = corrected.toSortedList { entry -> entry[0].id }.map { all -> all.collect { entry -> entry[1] } }
    results = AMBER_CATALOGUE(study, mapped, folders, given, inputs).results

    versions = AMBER_CATALOGUE.out.versions.mix(AMBER_SPECIES.out.versions, SPECIES_INDEX.out.versions, SPECIES_ALIGN.out.versions)

    emit:
    results
    versions
}
