// The stages of `amber bin`. Further runs share the features, and train other encoders.

include { AMBER_READS    } from '../../modules/local/reads'
include { AMBER_MARKERS  } from '../../modules/local/markers'
include { AMBER_FEATURES } from '../../modules/local/features'
include { AMBER_EMBED    } from '../../modules/local/embed'
include { AMBER_GRAPH    } from '../../modules/local/graph'
include { AMBER_CLUSTER  } from '../../modules/local/cluster'
include { AMBER_REFINE   } from '../../modules/local/refine'
include { AMBER_EXPORT   } from '../../modules/local/export'
include { inOrder        } from './channels'

def perRun(assemblies, runs) {
    return assemblies
        .combine(runs)
        .flatMap { row -> (0..<row.last()).collect { run -> [row.first() + [run: run, runs: row.last()]] + row[1..-2] } }
}

workflow BINNING {
    take:
    contigs // [meta, FASTA]
    libraries // [meta, index, alignments]
    hmm
    settings
    runs

    main:
    library_reads = inOrder(AMBER_READS(libraries.combine(contigs, by: 0), settings).reads)
    fasta = perRun(contigs, runs)
    reads = perRun(library_reads, runs)
    markers = perRun(AMBER_MARKERS(contigs, hmm, settings).markers, runs)
    features = perRun(AMBER_FEATURES(contigs.join(library_reads), settings).features, runs)

    restarts = features
        .join(markers)
        .combine(settings.map { json -> new groovy.json.JsonSlurper().parseText(json.text).encoder_restarts })
        .flatMap { meta, table, hits, count -> (0..<count).collect { restart -> [meta, table, hits, meta.run * count + restart] } }
    embeddings = inOrder(AMBER_EMBED(restarts, settings).embedding)
    graph = AMBER_GRAPH(features.join(embeddings), settings).graph
    clusters = AMBER_CLUSTER(fasta.join(graph).join(markers), settings).clusters

    evidence = fasta.join(reads).join(markers)
    binning = AMBER_REFINE(evidence.join(clusters), settings).binning
    first_embedding = embeddings.map { meta, files -> [meta, files.first()] }
    results = AMBER_EXPORT(evidence.join(features).join(first_embedding).join(binning), settings).results

    emit:
    results
}
