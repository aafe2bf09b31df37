include { AMBER_SETTINGS } from '../modules/local/settings'
include { AMBER_READS    } from '../modules/local/reads'
include { AMBER_MARKERS  } from '../modules/local/markers'
include { AMBER_FEATURES } from '../modules/local/features'
include { AMBER_EMBED    } from '../modules/local/embed'
include { AMBER_GRAPH    } from '../modules/local/graph'
include { AMBER_CLUSTER  } from '../modules/local/cluster'
include { AMBER_REFINE   } from '../modules/local/refine'
include { AMBER_EXPORT   } from '../modules/local/export'

// Tasks finish in any order, and results must not depend on it.
def inOrder(numbered) {
    return numbered
        .groupTuple()
        .map { meta, numbers, files -> [meta, [numbers, files].transpose().sort { pair -> pair[0] }.collect { pair -> pair[1] }] }
}

workflow AMBER {
    take:
    contigs // [meta, FASTA]
    libraries // [meta, index, alignments]
    hmm
    changed_settings // JSON

    main:
    settings = AMBER_SETTINGS(changed_settings).settings
    restarts = settings.flatMap { json -> 0..<new groovy.json.JsonSlurper().parseText(json.text).encoder_restarts }

    reads = inOrder(AMBER_READS(libraries.combine(contigs, by: 0), settings).reads)
    markers = AMBER_MARKERS(contigs, hmm, settings).markers
    features = AMBER_FEATURES(contigs.join(reads), settings).features
    embeddings = inOrder(AMBER_EMBED(features.join(markers).combine(restarts), settings).embedding)
    graph = AMBER_GRAPH(features.join(embeddings), settings).graph
    clusters = AMBER_CLUSTER(contigs.join(graph).join(markers), settings).clusters

    evidence = contigs.join(reads).join(markers)
    binning = AMBER_REFINE(evidence.join(clusters), settings).binning
    first_embedding = embeddings.map { meta, files -> [meta, files.first()] }
    AMBER_EXPORT(evidence.join(features).join(first_embedding).join(binning), settings)

    emit:
    results = AMBER_EXPORT.out.results
}
