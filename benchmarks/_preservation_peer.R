# WGCNA's modules in one data set, and modulePreservation() in another.
# Arguments: a folder with first.csv and second.csv, and the permutations.
arguments <- commandArgs(TRUE)
setwd(arguments[1L])
suppressMessages(library(WGCNA))
halves <- lapply(c(first = "first.csv", second = "second.csv"), function(file) {
    list(data = as.matrix(read.csv(file, row.names = 1L, check.names = FALSE)))
})
modules <- blockwiseModules(halves$first$data,
    power = 12, networkType = "signed", minModuleSize = 20, verbose = 0
)$colors
seconds <- system.time(found <- modulePreservation(halves,
    list(first = modules),
    networkType = "signed", nPermutations = as.integer(arguments[2L]),
    savePermutedStatistics = FALSE, verbose = 0
))[["elapsed"]]
z <- found$preservation$Z$ref.first$inColumnsAlsoPresentIn.second
write.csv(data.frame(module = modules), "modules.csv")
write.csv(z["Zsummary.pres"], "zsummary.csv")
cat(sprintf('\n{"seconds": %f}\n', seconds))
