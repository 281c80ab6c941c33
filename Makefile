PYTHON ?= python3
BIN := .venv/bin
ORPHEUS := $(BIN)/orpheus
PYTEST := $(BIN)/python -m pytest --numprocesses 2 --dist loadfile
NATIVE_SOURCES := Cargo.toml Cargo.lock $(shell find aes native probes -name '*.rs' -o -name Cargo.toml)
# Tests build with cargo too; one interpreter for both keeps the binding from being rebuilt.
export PYO3_PYTHON := $(CURDIR)/$(BIN)/python

.PHONY: run test test-long lint lint-rust openfhe install wheel-check sdist-check install-check

## Calibrate this machine as `local`, train its model, and emit retested sets into run/.
run: install
	@echo "Step 1 of 4: measuring this machine."
	$(ORPHEUS) data_generation --max_n_sets 63 tfhe-rs local cjp 16
	@echo "Step 2 of 4: training its cost model."
	$(ORPHEUS) training_cost_model tfhe-rs local cjp
	@echo "Step 3 of 4: searching and retesting a set for 2^-40."
	$(ORPHEUS) parameter_generation --retest tfhe-rs local cjp 2^-40 16 --message-modulus 4 --output run/cjp-40.json
	@echo "Step 4 of 4: the same for 2^-128."
	$(ORPHEUS) parameter_generation --retest tfhe-rs local cjp 2^-128 16 --message-modulus 4 --output run/cjp-128.json

test: .venv/dev
	cargo test --release --workspace --locked
	$(PYTEST) -m "not long"

## Whole circuits, full-size keys, compiled exports and the manual's commands. CI runs these too.
test-long: .venv/dev
	$(PYTEST) -m long

lint: .venv/dev lint-rust
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports --no-cache

## It needs no build, so it can run beside one.
lint-rust: | $(BIN)/python
	cargo fmt --all --check
	rustfmt --check --edition 2024 < benchmarks/configuration.rs
	cargo clippy --workspace --all-targets --locked -- -D warnings

## The tuned build: tfhe-rs as its manual says to build it. It runs only on this kind of processor.
install: .venv/tuned

## OpenFHE, for the library `openfhe`. Its wheel needs Python 3.10, so it gets its own environment.
PYTHON_3_10 ?= PYENV_VERSION=3.10 python3.10
openfhe: .venv/openfhe/installed
.venv/openfhe/installed: | $(BIN)/python
	$(PYTHON_3_10) -m venv .venv/openfhe
	.venv/openfhe/bin/python -m pip install --quiet openfhe==1.6.1.0.22.4
	touch $@

$(BIN)/python:
	$(PYTHON) -m venv .venv

TUNED := RUSTFLAGS="$(RUSTFLAGS) -C target-cpu=native" MATURIN_PEP517_ARGS="--profile tuned"
INSTALL := $(BIN)/python -m pip install --verbose --editable
FIRST_BUILD := The first build compiles tfhe-rs: 10 to 15 minutes on two cores.

.venv/tuned: pyproject.toml $(NATIVE_SOURCES) | $(BIN)/python
	@echo "Installing the tuned build into .venv. $(FIRST_BUILD)"
	$(TUNED) $(INSTALL) .
	$(BIN)/python -m compileall -q orpheus
	touch $@

## An environment that has the tuned build keeps it. Any other gets the portable one, whose
## tfhe-rs the Rust tests share.
.venv/dev: pyproject.toml $(NATIVE_SOURCES) | $(BIN)/python
	@echo "Installing into .venv. $(FIRST_BUILD)"
	if [ -e .venv/tuned ]; then $(TUNED) $(INSTALL) '.[dev]'; else $(INSTALL) '.[dev]'; fi
	$(BIN)/python -m compileall -q orpheus
	touch -c .venv/tuned
	touch $@

## Install a wheel outside the checkout, and follow the README with it.
wheel-check: .venv/dev
	rm -rf dist
	$(BIN)/maturin build --quiet --release --locked --interpreter $(PYO3_PYTHON) --out dist
	$(BIN)/python tests/check_install.py dist/*.whl

## The same for the sdist, and then for the last commit's git URL. They reuse the compiled tfhe-rs,
## but not our own crates, which cargo would take for fresh whichever copy of them it had built.
FORGET_OUR_CRATES := cargo clean --quiet --release $(addprefix -p orpheus-,aes binding bootstrap hook ir kernel mapper runtime search shortint stock uint8)
CHECK_SOURCE = $(FORGET_OUR_CRATES) && $(BIN)/python tests/check_install.py $(1); \
	status=$$?; $(FORGET_OUR_CRATES); exit $$status
sdist-check install-check: export CARGO_TARGET_DIR ?= $(CURDIR)/target
sdist-check: .venv/dev
	rm -f dist/*.tar.gz
	$(BIN)/maturin sdist --out dist
	$(call CHECK_SOURCE,dist/*.tar.gz)

install-check: wheel-check sdist-check
	$(call CHECK_SOURCE,git+file://$(CURDIR))
