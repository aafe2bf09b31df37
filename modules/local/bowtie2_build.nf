process BOWTIE2_BUILD {
    tag "${meta.id}"
    label 'process_high'

    conda "${moduleDir}/../../containers/mapping/environment.yml"
    container "${task.ext.image_prefix}mapping${task.ext.image_suffix}"

    input:
    tuple val(meta), path(contigs, stageAs: 'contigs.fa')

    output:
    tuple val(meta), path('index'), emit: index
    path 'versions.yml', emit: versions

    script:
    """
    mkdir index
    gzip -cdf contigs.fa > plain.fa
    bowtie2-build --quiet --threads ${task.cpus} ${task.ext.args ?: ''} plain.fa index/contigs
    rm plain.fa

    cat > versions.yml <<END_VERSIONS
    "${task.process}":
      bowtie2: \$(bowtie2 --version | sed -n '1s/.* //p')
    END_VERSIONS
    """

    stub:
    """
    mkdir index
    touch index/contigs.1.bt2 versions.yml
    """
}
