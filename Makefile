# Each target does its own set-up. Python packages go into .venv, and scratch files into build/.

VENV ?= .venv
BIN := $(abspath $(VENV))/bin
INSTALL := "$(BIN)/uv" pip install --quiet --compile-bytecode --python
# Two jobs at once, each one's output kept together, and every failure shown.
BOTH_CORES := --no-print-directory -k -j2 $(if $(filter output-sync,$(.FEATURES)),-Otarget)

# pyenv hides its other Pythons, which test-py312 and the peers' environments need, from uv.
PYENV_ROOT ?= $(HOME)/.pyenv
OTHER_PYTHONS := $(subst /bin /,/bin:/,$(wildcard $(PYENV_ROOT)/versions/3.1[12].*/bin))

export PATH := $(BIN):$(PATH)$(if $(OTHER_PYTHONS),:$(OTHER_PYTHONS))
export RETICULATE_PYTHON := $(BIN)/python

.PHONY: help demo check test test-python test-r test-install test-py312 test-conda lint lint-r rd bench \
	docs site vignettes test-docs tools clean

help: ## List the targets
	@sed -n 's/^\([a-z0-9-]*\):.*## /\1|/p' Makefile | awk -F'|' '{printf "%-14s%s\n", $$1, $$2}'

demo: $(VENV)/.core ## Find the programmes of the influenza data, and write the results to demo/
	"$(BIN)/factorome" demo --out demo --overwrite

check: $(VENV)/.test $(VENV)/.lint ## The Python linters and the quick tests, for use before each commit
	@$(MAKE) $(BOTH_CORES) -o tools lint test-python ARGS="-m 'not slow' -n 2 --dist loadfile"

# The two jobs fill the cores, so a second BLAS thread would only spin.
test: export OPENBLAS_NUM_THREADS = 1
test: ## Run the Python and R tests; installs R and two browsers if they are missing
	@$(MAKE) --no-print-directory -j2 $(VENV)/.test $(VENV)/.docs
	@echo "Testing Python and R side by side. Each part reports when it ends, within minutes."
	@$(MAKE) $(BOTH_CORES) -o tools test-r test-python test-install test-docs lint-r

test-python: $(VENV)/.test ## pytest alone; ARGS="-k name" chooses tests
	"$(BIN)/python" -m pytest -q $(ARGS)

test-r: $(VENV)/.test ## R CMD build and check, with testthat and the vignettes, then BiocCheck
	Rscript scripts/check-r.R

test-install: $(VENV)/.core ## Fit outside the checkout, from the sdist's wheel and from a git URL
	scripts/check-install.sh "$(BIN)/python"

test-docs: site | tools ## Run the tutorials, by building the site, and the README's examples
	"$(BIN)/python" scripts/check_readme.py README.md

test-py312: $(VENV)/.core | tools ## pytest on Python 3.12 with pandas 3
	"$(BIN)/uv" venv --quiet --allow-existing --python 3.12 .venv312
	$(INSTALL) .venv312 -e ".[all]" --group test "pandas>=3"
	PATH="$(CURDIR)/.venv312/bin:$$PATH" .venv312/bin/python -m pytest -q $(ARGS)

test-conda: $(VENV)/.core | tools ## A first fit, the bridge and rpy2 on conda-forge's R; needs micromamba
	scripts/check-r-conda.sh "$(BIN)/python"

lint: $(VENV)/.lint ## ruff, mypy and import-linter
	"$(BIN)/ruff" check
	"$(BIN)/ruff" format --check
	"$(BIN)/mypy"
	"$(BIN)/lint-imports" --no-cache

lint-r: tools ## lintr
	Rscript scripts/check-r-lint.R

rd: tools ## Rewrite man/ and NAMESPACE from the roxygen comments
	Rscript -e 'roxygen2::roxygenise()'

docs: vignettes ## Build the manual, with the R vignettes, into build/site; open its index.html
	@$(MAKE) --no-print-directory site

site: $(VENV)/.docs ## The manual without rendering the vignettes; needs no R
	"$(BIN)/sphinx-build" --quiet --fail-on-warning --fresh-env --doctree-dir build/doctrees \
		docs build/site

vignettes: $(VENV)/.test ## The R vignettes alone, into build/site/vignettes
	Rscript scripts/build-vignettes.R build/site/vignettes

bench: $(VENV)/.bench ## Rewrite docs/benchmarks.md; SUITE=name runs one suite
	"$(BIN)/python" -m benchmarks $(SUITE)

clean: ## Remove the environments and scratch files
	rm -rf .venv .venv312 build

tools: | $(VENV)/bin/uv
	@scripts/install-test-tools.sh "$(BIN)/python"

$(VENV)/bin/uv:
	@scripts/make-venv.sh "$(VENV)" "$(PYTHON)"

$(VENV)/.core: pyproject.toml | $(VENV)/bin/uv
	$(INSTALL) "$(VENV)" -e .
	@touch $@

# rpy2 is built against R, so R comes first.
$(VENV)/.test: $(VENV)/.core | tools
	$(INSTALL) "$(VENV)" -e ".[all]" --group test
	@touch $@

$(VENV)/.lint $(VENV)/.bench $(VENV)/.docs: $(VENV)/.%: $(VENV)/.core
	$(INSTALL) "$(VENV)" -e . --group $*
	@touch $@
