// The rows of a samplesheet, from the output folder of nf-core/mag.

include { checkStageable } from './samplesheet'

// It keeps alignments as Assembly/ASSEMBLER/QC/GROUP/ASSEMBLER-GROUP-SAMPLE.bam.
def rowsOfMag(folder) {
    def home = file(folder, glob: false).resolve('Assembly')
    def found = []
    if (home.exists()) {
        home.eachFileRecurse { path -> found.add(path) }
    }
    def bams = found.findAll { path -> path.name.endsWith('.bam') && path.name.contains("-${path.parent.name}-".toString()) }.sort()
    if (!bams) {
        error("--mag: ${folder} has no alignments under Assembly; run nf-core/mag with --save_assembly_mapped_reads")
    }
    return bams.collect { bam ->
        def assembly = bam.name.take(bam.name.indexOf("-${bam.parent.name}-".toString()) + 1) + bam.parent.name
        // It bins SPAdes's scaffolds where there are any.
        def fastas = ['scaffolds', 'contigs'].collectMany { kind ->
            found.findAll { path -> path.name ==~ java.util.regex.Pattern.quote(assembly) + '[._]' + kind + '\\.(fa|fasta)(\\.gz)?' }.sort()
        }
        if (!fastas) {
            error("--mag: ${folder} has alignments to ${assembly}, but not its contigs")
        }
        [place: '--mag', assembly: assembly, contigs: checkStageable('--mag', fastas.first()), sample: bam.baseName.drop(assembly.size() + 1), bam: checkStageable('--mag', bam), control: false]
    }
}
