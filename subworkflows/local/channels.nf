// From [meta, number, file] to [meta, files]. Tasks finish in any order, and results must not depend on it.
def inOrder(numbered) {
    return numbered
        .groupTuple()
        .map { meta, numbers, files -> [meta, [numbers, files].transpose().sort { pair -> pair[0] }.collect { pair -> pair[1] }] }
}
