# WGCNA's modules of a samples-by-genes CSV file, as one line of JSON.
suppressMessages(library(WGCNA))
values <- as.matrix(
    read.csv(commandArgs(TRUE)[1], row.names = 1, check.names = FALSE)
)
seconds <- system.time(capture.output({
    power <- pickSoftThreshold(
        values,
        networkType = "signed hybrid"
    )$powerEstimate
    modules <- blockwiseModules(
        values,
        power = if (is.na(power)) 6 else power, networkType = "signed hybrid",
        minModuleSize = 5, deepSplit = 3, mergeCutHeight = 0.15,
        maxBlockSize = ncol(values), numericLabels = TRUE
    )$colors
}))[["elapsed"]]
lists <- unname(split(colnames(values)[modules > 0], modules[modules > 0]))
result <- list(seconds = jsonlite::unbox(seconds), choices = list(lists))
result$version <- jsonlite::unbox(paste("WGCNA", packageVersion("WGCNA")))
cat(jsonlite::toJSON(result), "\n")
