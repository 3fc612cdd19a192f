# Prints Bioconductor's ALL table, BCR/ABL against NEG, one gene per line with the target last.
suppressMessages(library(ALL))
data(ALL)
used <- ALL$mol.biol %in% c("BCR/ABL", "NEG")
write.table(rbind(exprs(ALL)[, used], ALL$mol.biol[used] == "NEG"), row.names = FALSE, col.names = FALSE)
