// The stages of `amber bin`. Further runs share the features, and train other encoders.

include { AMBER_READS          } from '../../modules/local/reads'
include { AMBER_MARKERS        } from '../../modules/local/markers'
include { AMBER_FEATURES       } from '../../modules/local/features'
include { AMBER_EMBED          } from '../../modules/local/embed'
include { AMBER_GRAPH          } from '../../modules/local/graph'
include { AMBER_CLUSTER        } from '../../modules/local/cluster'
include { AMBER_REFINE         } from '../../modules/local/refine'
include { AMBER_EXPORT         } from '../../modules/local/export'
include { binsOf ; byAssembly ; inOrder ; inputsOf } from './channels'

def perRun(assemblies, runs) {
    return assemblies.flatMap { row -> (0..<runs).collect { run -> [row.first() + [run: run, runs: runs]] + row.tail() } }
}

workflow BINNING {
    take:
    rows
    libraries // [row, alignments]
    hmm
    tasks
    options

    main:
    def runs = options.runs as int
    contigs = rows.flatMap { all -> all.collect { row -> [row.meta, row.contigs] }.unique() }

    keyed = libraries.map { row, bam -> [row.meta + [library: row.library], row, bam] }
    AMBER_READS(keyed.map { meta, row, bam -> [meta, row.depth == null ? 'bam' : 'depth', bam, row.contigs] }, inputsOf(tasks, 'reads'))
    counted = byAssembly(keyed.join(AMBER_READS.out.reads).map { _meta, row, _bam, counts -> [row, counts] })
    features = perRun(AMBER_FEATURES(counted, inputsOf(tasks, 'features')).features, runs)

    chunks = contigs.flatMap { meta, fasta ->
        def count = Math.max(1, Math.round(fasta.size() / (options.marker_chunk_size * 1e6d))) as int
        (0..<count).collect { chunk -> [meta, fasta, chunk, count] }
    }
    markers = perRun(inOrder(AMBER_MARKERS(chunks, hmm, inputsOf(tasks, 'markers')).markers), runs)

    encoders = tasks.map { json -> new groovy.json.JsonSlurper().parseText(json.text).embed.settings.encoder_restarts }
    restarts = features
        .join(markers)
        .combine(encoders)
        .flatMap { meta, table, hits, count -> (0..<count).collect { restart -> [meta, table, hits, meta.run * count + restart] } }
    embeddings = inOrder(AMBER_EMBED(restarts, inputsOf(tasks, 'embed')).embedding.combine(encoders).map { meta, restart, vectors, count -> [meta, restart, count, vectors] })
    graph = AMBER_GRAPH(features.join(embeddings), inputsOf(tasks, 'graph')).graph
    given = rows.flatMap { all -> all.groupBy { row -> row.meta }.collect { meta, own -> [meta, own.first().contigs, binsOf(own)] } }
    clusters = AMBER_CLUSTER(perRun(given, runs).join(graph).join(markers), inputsOf(tasks, 'cluster')).clusters

    evidence = perRun(counted, runs).join(markers)
    binning = AMBER_REFINE(evidence.join(clusters), inputsOf(tasks, 'refine')).binning
    first_embedding = embeddings.map { meta, files -> [meta, files.first()] }
    results = AMBER_EXPORT(evidence.join(features).join(first_embedding).join(binning), inputsOf(tasks, 'export')).results

    reads = counted.map { meta, _contigs, files, _preparation -> [meta, files] }
    versions = AMBER_READS.out.versions.mix(
        AMBER_MARKERS.out.versions,
        AMBER_FEATURES.out.versions,
        AMBER_EMBED.out.versions,
        AMBER_GRAPH.out.versions,
        AMBER_CLUSTER.out.versions,
        AMBER_REFINE.out.versions,
        AMBER_EXPORT.out.versions,
    )

    emit:
    results
    reads
    versions
}
