// Collapsed reads are duplicates only if both ends agree. samtools looks at one, so the length goes in as a barcode.
// Unmapped reads go only after fixmate, which would otherwise take a lone mate for a whole molecule.
process BOWTIE2_ALIGN {
    tag "${meta.id}:${meta.library}"
    label 'process_high'

    conda "${moduleDir}/../../containers/mapping/environment.yml"
    container "${task.ext.image_prefix}mapping${task.ext.image_suffix}"

    input:
    tuple val(meta), path(reads, stageAs: 'reads_?.fastq'), path(index)

    output:
    tuple val(meta), path("${meta.folder}mapping/${meta.library}.bam"), emit: bam
    path "${meta.folder}mapping/${meta.library}.bowtie2.log", emit: summary
    path 'versions.yml', emit: versions

    script:
    def mates = [reads].flatten()
    def files = mates.size() == 2 ? "-1 ${mates[0]} -2 ${mates[1]}" : "-U ${mates[0]}"
    """
    mkdir -p ${meta.folder}mapping/
    bowtie2 -x index/contigs ${files} --threads ${task.cpus} --reorder ${task.ext.args ?: ''} \\
            2> >(tee ${meta.folder}mapping/${meta.library}.bowtie2.log >&2) \\
        | awk '/^@/ { print; next } { print \$0 "\\tXL:Z:" (\$2 % 2 ? 0 : length(\$10)) }' \\
        | samtools fixmate -m -u - - \\
        | samtools view -u --exclude-flags UNMAP - \\
        | samtools sort -u -T sorting - \\
        | samtools markdup --barcode-tag XL --threads ${task.cpus} -T marking - ${meta.folder}mapping/${meta.library}.bam

    cat > versions.yml <<END_VERSIONS
    "${task.process}":
      bowtie2: \$(bowtie2 --version | sed -n '1s/.* //p')
      samtools: \$(samtools --version | sed -n '1s/.* //p')
    END_VERSIONS
    """

    stub:
    """
    mkdir -p ${meta.folder}mapping/
    touch ${meta.folder}mapping/${meta.library}.bam ${meta.folder}mapping/${meta.library}.bowtie2.log versions.yml
    """
}
