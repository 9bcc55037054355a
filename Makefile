PYTHON ?= python3
PICOINFER_ZOO ?= ../shared/zoo
BIN := .venv/bin
PACKAGES := cli converters graph platforms quant runtime
C_FILES = $(shell git ls-files --cached --others --exclude-standard '*.c' '*.h')
BUILD_INPUTS := CMakeLists.txt $(shell find csrc cmake -type f 2>/dev/null)
EDITABLE := $(BIN)/pip install --quiet --no-build-isolation -Cbuild-dir=build/python \
	-Ccmake.define.PICOINFER_WERROR=ON

.PHONY: setup demo test lint format generate zoo toolchains clean

setup: .venv/built

.venv/installed: pyproject.toml
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet 'pip>=23.1' scikit-build-core cffi setuptools cmake ninja
	PATH="$(CURDIR)/$(BIN):$$PATH" $(EDITABLE) --editable .
	touch $@

.venv/built: .venv/installed $(BUILD_INPUTS)
	PATH="$(CURDIR)/$(BIN):$$PATH" $(EDITABLE) --no-deps --editable .
	touch $@

.venv/dev: .venv/installed
	PATH="$(CURDIR)/$(BIN):$$PATH" $(EDITABLE) --editable '.[dev]'
	touch $@

demo: setup
	$(BIN)/picoinfer demo
	@echo "To put picoinfer on this shell's path: . .venv/bin/activate"

test: setup .venv/dev
	PATH="$(CURDIR)/$(BIN):$$PATH" pytest --numprocesses auto --dist loadgroup $(TESTS)

# mypy needs the folders inside one named picoinfer.
lint: .venv/dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/python scripts/generate.py --check
	mkdir -p build/typing/picoinfer
	for name in $(PACKAGES); do ln -sfn ../../../$$name build/typing/picoinfer/$$name; done
	cd build/typing && ../../$(BIN)/mypy --config-file ../../pyproject.toml -p picoinfer
	$(BIN)/clang-format --dry-run --Werror $(C_FILES) </dev/null

format: .venv/dev
	$(BIN)/ruff check --quiet --fix-only .
	$(BIN)/ruff format --quiet .
	$(if $(C_FILES),$(BIN)/clang-format -i $(C_FILES))

# The library cannot be rebuilt until its headers are generated.
generate:
	$(BIN)/python scripts/generate.py
	$(MAKE) setup
	$(BIN)/python scripts/document_operators.py
	$(BIN)/python scripts/headlines.py

zoo: setup
	$(BIN)/python scripts/fetch_zoo.py "$(PICOINFER_ZOO)"

toolchains:
	bash scripts/toolchains.sh
	bash scripts/android_tools.sh

.PHONY: apk
apk: setup
	$(BIN)/python android/tools/build.py

clean:
	rm -rf .venv build dist
