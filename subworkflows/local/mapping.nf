// Alignments for every library: those given, and new ones for FASTQ.

include { BOWTIE2_BUILD } from '../../modules/local/bowtie2_build'
include { BOWTIE2_ALIGN } from '../../modules/local/bowtie2_align'
include { fastqOf       } from './channels'

workflow MAPPING {
    take:
    rows

    main:
    kinds = rows.flatMap().branch { row ->
        aligned: row.fastq_1 == null
        raw: true
    }
    indices = BOWTIE2_BUILD(kinds.raw.map { row -> [row.meta, row.contigs] }.unique()).index
    BOWTIE2_ALIGN(
        kinds.raw
            .map { row -> [row.meta, row] }
            .combine(indices, by: 0)
            .map { meta, row, index -> [meta + [library: row.library], fastqOf(row), index] }
    )
    libraries = kinds.raw
        .map { row -> [row.meta + [library: row.library], row] }
        .join(BOWTIE2_ALIGN.out.bam)
        .map { _meta, row, bam -> [row, bam] }
        .mix(kinds.aligned.map { row -> [row, row.bam != null ? row.bam : row.depth] })
    versions = BOWTIE2_BUILD.out.versions.mix(BOWTIE2_ALIGN.out.versions)

    emit:
    libraries // [row, alignments or a table of depths]
    versions
}
