PYTHON ?= python3
BIN := .venv/bin
INSTALLED := .venv/installed

export ORT_DISABLE_TELEMETRY := 1
# MNN's x86-64 wheel asks for an executable stack, which glibc 2.41 and later refuse without this.
export GLIBC_TUNABLES ?= glibc.rtld.execstack=2

.PHONY: install demo test lint install-check image image-tar arm-check results watch-results flow-results live-results predict-results litecount mcnet cameras adapting-results hog-svm hog-comparison dlib-comparison

install: $(INSTALLED)

$(INSTALLED): pyproject.toml
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --editable ".[train,live,dev]"
	$(BIN)/python -m compileall -q edgecount runtime export benchmarks
	touch $@

# Export, verify and benchmark MCNet, and show the stored estimates for an RK3399 by resolution.
# INPUT=path also predicts on an image, folder or video.
demo: install
	$(BIN)/edgecount export --model mcnet
	$(BIN)/edgecount bench --model mcnet
	$(BIN)/edgecount bench --from benchmarks/results/emulated-resolutions/results.json --out runs/bench/rk3399-resolutions
	$(if $(INPUT),$(BIN)/edgecount predict --model mcnet --draw drawn -- "$$INPUT")

test: install
	OMP_NUM_THREADS=1 $(BIN)/pytest --numprocesses auto --maxprocesses 4 --dist loadfile

lint: install
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

# The wheel and a git URL, each in a new environment without PyTorch.
install-check: install
	$(BIN)/pytest -m install

image:
	docker/build.sh

image-tar:
	docker/build.sh dist/edgecount-arm64.tar.gz

arm-check: install image
	$(BIN)/pytest -m arm

# Measure benchmarks/results/ again. Keep the machine idle meanwhile. It needs SHANGHAITECH too.
EDGECOUNT_DATA ?= ../shared/data
BENCH := $(BIN)/edgecount bench
PLATFORMS := --data "$(EDGECOUNT_DATA)/beijing_brt"
STREETS := --input "$(EDGECOUNT_DATA)/shanghaitech/part_B_final/test_data/images"
LARGE := --model exported/ia-dccn/ia-dccn.mnn
FOR_ARM = edgecount/weights/$(1)/$(1).mnn
results: install image
	$(BIN)/edgecount export --model ia-dccn --calibrate "$(SHANGHAITECH)/part_B_final/train_data/images"
	$(BENCH) --model mcnet $(PLATFORMS) --seconds 5 --out benchmarks/results/host-speed
	$(BENCH) --model litecount $(STREETS) --size 1024x768 --pictures 12 \
		--out benchmarks/results/host-counters
	$(BENCH) --model ia-dccn $(STREETS) --size 640x480 --out benchmarks/results/host-ia-dccn
	$(BENCH) --table resolutions --model mcnet --model litecount $(LARGE) $(STREETS) --seconds 1 \
		--out benchmarks/results/host-resolutions
	$(BENCH) --table networks $(PLATFORMS) --out benchmarks/results/host-networks
	$(BENCH) --device rk3399 --model mcnet $(PLATFORMS) --out benchmarks/results/emulated-speed
	$(BENCH) --device rk3399 --table resolutions --model $(call FOR_ARM,litecount) \
		$(STREETS) --size 1024x768 --pictures 12 --out benchmarks/results/emulated-counters
	$(BENCH) --device rk3399 --table resolutions --model hog-svm $(PLATFORMS) --size 640x480 \
		--out benchmarks/results/emulated-detector
	$(BENCH) --device rk3399 --table networks $(PLATFORMS) --out benchmarks/results/emulated-networks
	$(BENCH) --device rk3399 --table resolutions $(STREETS) --pictures 2 --model $(call FOR_ARM,litecount) --out runs/bench/counter
	$(BENCH) --device rk3399 --table resolutions $(STREETS) --pictures 1 --out runs/bench/others \
		$(foreach model,mcnet mcnet-plain hog-svm,--model $(call FOR_ARM,$(model)))
	$(BENCH) --from runs/bench/counter/results.json --from runs/bench/others/results.json \
		--out benchmarks/results/emulated-resolutions
	$(BIN)/python -m scenarios.estimates > benchmarks/results/estimates.md

define PREPARE_SETS
$(if $(DOWNLOADS),,$(error give DOWNLOADS=the folder with the downloaded data sets))
$(BIN)/python recipes/litecount/prepare.py "$(DOWNLOADS)" "$(EDGECOUNT_DATA)" runs/sets
endef

# Train and export the shipped litecount again.
litecount: install
	$(PREPARE_SETS)
	$(BIN)/edgecount train --recipe recipes/litecount/litecount.toml --data runs/sets
	$(BIN)/edgecount export --checkpoint runs/litecount/litecount.safetensors --calibrate runs/sets/calibration

mcnet: install
	$(PREPARE_SETS)
	$(BIN)/edgecount train --recipe recipes/litecount/mcnet.toml --data runs/sets
	$(BIN)/edgecount export --checkpoint runs/mcnet/mcnet.safetensors --calibrate runs/sets/calibration

# Score the shipped litecount on cameras that it was not trained on.
cameras: install
	$(PREPARE_SETS)
	$(BIN)/python -m scenarios.cameras runs/sets --out benchmarks/results/cameras.md

adapting-results: install
	$(PREPARE_SETS)
	$(BIN)/python -m scenarios.adapting "$(EDGECOUNT_DATA)" runs/sets --out benchmarks/results/adapting.md

watch-results: install
	$(BIN)/python -m scenarios.watch "$(EDGECOUNT_DATA)/samples/video/pets2009_s1l1.mp4" --out runs/bench/watch

# Lines and waiting times against labelled tracks. FLOW=--instructions needs `make image` first.
# The stock tracker has a folder of its own, since its dependencies would replace our OpenCV.
flow-results: install
	$(BIN)/pip install --upgrade --target runs/stock --no-deps supervision==0.34.4 trackers==2.6.1
	$(BIN)/pip install --upgrade --target runs/stock defusedxml "pydeprecate<0.17" requests tqdm
	PYTHONPATH=runs/stock $(BIN)/python -m scenarios.flow "$(EDGECOUNT_DATA)" $(FLOW) --out benchmarks/results/flow.md

# What counting only the changes saves, and what it costs in accuracy. It needs `make image` first.
live-results: install
	$(BIN)/python -m scenarios.live "$(EDGECOUNT_DATA)" --out benchmarks/results/live.md

predict-results: install
	$(BIN)/python -m scenarios.predict "$(EDGECOUNT_DATA)/shanghaitech/part_B_final/test_data/images" \
		--model litecount --model mcnet --model hog-svm --out benchmarks/results/predict.md

# Train and export the shipped face detector again.
FACES = "$(EDGECOUNT_DATA)/faces"
hog-svm: install
	$(BIN)/edgecount train --model hog-svm --data $(FACES)
	$(BIN)/edgecount export --checkpoint runs/hog-svm/hog-svm.safetensors

hog-comparison: install
	$(BIN)/python -m scenarios.compare_hog $(FACES)

dlib-comparison: install
	$(BIN)/pip install dlib-bin
	$(BIN)/python -m scenarios.compare_dlib $(FACES)
