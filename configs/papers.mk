# Targets that reproduce the four papers. docs/papers.md lists them.
#   QUICK=1   cap the repeats, and write under quick/
#   JOBS=N    use N cores (default: all)

PAPERS := shen2018 salem2020 maji2010 xu2019
RESULTS := $(if $(filter-out 0,$(QUICK)),quick,results)
RUN_OPTIONS := $(if $(filter quick,$(RESULTS)),--max-repeats 2) $(if $(JOBS),--jobs $(JOBS))

# configs/shen2018/table4.yaml is the target shen2018/table4. Each always runs, and resumes from its cache.
CONFIGS := $(patsubst configs/%.yaml,%,$(wildcard $(PAPERS:%=configs/%/*.yaml)))

# The tables and figures that share a config, or whose config has another name.
shen2018/table5 shen2018/figure5: shen2018/table4
shen2018/figure3 shen2018/figure4: shen2018/figures3-4
$(addprefix salem2020/,table4 table5 table6 table7 figure3 figure4 figure5): salem2020/accuracy
salem2020/figure6 salem2020/figure7: salem2020/stability
maji2010/table2 maji2010/table3: maji2010/tables2-3
maji2010/table4 maji2010/table5: maji2010/tables4-5
maji2010/table6 maji2010/table7: maji2010/tables6-7
maji2010/iris: maji2010/partitions
$(addprefix xu2019/,table4 table5 table6): xu2019/tables4-6
$(addprefix xu2019/,figure1 figure2 figure3 figure4): xu2019/figures1-4
xu2019/tuning: xu2019/tuning-svm xu2019/tuning-knn

.PHONY: papers $(PAPERS) $(CONFIGS) maji2010/partitions

# Two configs run at a time, each on half the cores, so that no core is idle while one loads data or renders figures.
HALF := $(shell echo $$(( ($(or $(JOBS),$$(getconf _NPROCESSORS_ONLN)) + 1) / 2 )))

papers: $(INSTALLED)  ## Regenerate the four papers, and results/README.md
	$(MAKE) -j$(if $(filter 1,$(JOBS)),1,2) JOBS=$(HALF) salem2020/accuracy $(PAPERS)
	$(BIN)/python -m configs.summarise $(RESULTS)

$(foreach paper,$(PAPERS),$(eval $(paper): $(filter $(paper)/%,$(CONFIGS))))
$(PAPERS):
	$(BIN)/python -m configs.summarise $(RESULTS) $@

$(CONFIGS): $(INSTALLED)
	$(BIN)/fuzzysel run configs/$@.yaml --out $(RESULTS)/$@ $(RUN_OPTIONS)

maji2010/partitions: $(INSTALLED)
	mkdir -p $(RESULTS)/maji2010
	$(BIN)/python -m configs.maji2010.partitions > $(RESULTS)/maji2010/iris-partitions.md

.PHONY: passemiers2023
passemiers2023: $(INSTALLED)  ## Recover known features, beside the table of Passemiers et al.
	$(BIN)/fuzzysel run configs/$@/recovery.yaml --out $(RESULTS)/$@/recovery $(RUN_OPTIONS)
	$(BIN)/python -m configs.$@.summarise $(RESULTS)/$@/recovery > $(RESULTS)/$@/README.md

.PHONY: leaderboard
leaderboard: $(INSTALLED)  ## Compare every built-in selector; ONLY="auto relevant" measures just those again
	$(BIN)/python -m configs.$@.measure results/$@ $(if $(JOBS),--jobs $(JOBS)) $(if $(ONLY),--only $(ONLY))
	$(BIN)/python -m configs.$@.summarise results/$@
