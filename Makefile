PYTHON ?= python3
BIN := .venv/bin
INSTALLED := .venv/installed

export ORT_DISABLE_TELEMETRY := 1
# MNN's x86-64 wheel asks for an executable stack, which glibc 2.41 and later refuse without this.
export GLIBC_TUNABLES ?= glibc.rtld.execstack=2

.PHONY: install demo test lint install-check image image-tar arm-check results watch-results predict-results litecount hog-svm hog-comparison dlib-comparison

install: $(INSTALLED)

$(INSTALLED): pyproject.toml
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --editable ".[train,live,dev]"
	$(BIN)/python -m compileall -q edgecount runtime export benchmarks
	touch $@

# Export, verify and benchmark MCNet. INPUT=path also predicts on an image, folder or video.
demo: install
	$(BIN)/edgecount export --model mcnet
	$(BIN)/edgecount bench --model mcnet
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
results: install image
	$(BIN)/edgecount export --model ia-dccn --calibrate "$(SHANGHAITECH)/part_B_final/train_data/images"
	$(BENCH) --model mcnet $(PLATFORMS) --seconds 5 --out benchmarks/results/host-speed
	$(BENCH) --model litecount $(LARGE) $(STREETS) --size 1024x768 --pictures 40 --seconds 5 \
		--out benchmarks/results/host-counters
	$(BENCH) --model ia-dccn $(STREETS) --size 640x480 --out benchmarks/results/host-ia-dccn
	$(BENCH) --table resolutions --model mcnet --model litecount $(LARGE) $(STREETS) --seconds 1 \
		--out benchmarks/results/host-resolutions
	$(BENCH) --table networks $(PLATFORMS) --out benchmarks/results/host-networks
	$(BENCH) --device rk3399 --model mcnet $(PLATFORMS) --out benchmarks/results/emulated-speed
	$(BENCH) --device rk3399 --table resolutions --model edgecount/weights/litecount/litecount.mnn \
		$(STREETS) --size 1024x768 --pictures 40 --out benchmarks/results/emulated-counters
	$(BENCH) --device rk3399 --table resolutions --model hog-svm $(PLATFORMS) --size 640x480 \
		--out benchmarks/results/emulated-detector
	$(BENCH) --device rk3399 --table networks $(PLATFORMS) --out benchmarks/results/emulated-networks

# Train and export the shipped litecount again, resuming if it was stopped.
CROWDS = "$(SHANGHAITECH)/part_B_final" "$(SHANGHAITECH)/part_A_final" "$(EDGECOUNT_DATA)/beijing_brt"
TRAIN_LITECOUNT = $(BIN)/edgecount train --model litecount --data $(CROWDS) runs/empty_scenes
CARRY_ON = $(TRAIN_LITECOUNT) --init runs/litecount-$(1)/litecount.safetensors --seed $(1) --keep-last
litecount: install
	$(if $(SHANGHAITECH),,$(error give SHANGHAITECH=the folder with part_A_final and part_B_final))
	recipes/empty_scenes.sh "$(EDGECOUNT_DATA)/faces/train_non_face_scenes" runs/empty_scenes
	$(TRAIN_LITECOUNT) --epochs 32 --out runs/litecount-1
	$(call CARRY_ON,1) --epochs 8 --augment 0.8 --learning-rate 0.001 --set crop=320 --set empty_crops=6 --out runs/litecount-2
	$(call CARRY_ON,2) --epochs 36 --augment 0.9 --learning-rate 0.0025 --batch-size 12 --out runs/litecount-3
	$(call CARRY_ON,3) --epochs 19 --augment 0.9 --learning-rate 0.0008 --set empty_crops=8 --out runs/litecount-4
	$(call CARRY_ON,4) --epochs 140 --augment 0.9 --learning-rate 0.003 --freeze-norms 0.3 --out runs/litecount-5
	$(call CARRY_ON,5) --epochs 170 --learning-rate 0.0025 --batch-size 24 --freeze-norms 0.3
	mkdir -p runs/calibration
	ln -sfrT "$(SHANGHAITECH)/part_A_final/train_data/images" runs/calibration/a
	ln -sfrT "$(SHANGHAITECH)/part_B_final/train_data/images" runs/calibration/b
	ln -sfrT "$(EDGECOUNT_DATA)/beijing_brt/train/frame" runs/calibration/brt
	$(BIN)/edgecount export --checkpoint runs/litecount/litecount.safetensors --calibrate runs/calibration

watch-results: install
	$(BIN)/python -m watch_bench "$(EDGECOUNT_DATA)/samples/video/pets2009_s1l1.mp4" --out runs/bench/watch

predict-results: install
	$(BIN)/python -m predict_bench "$(EDGECOUNT_DATA)/shanghaitech/part_B_final/test_data/images" \
		--model litecount --model mcnet --model hog-svm --out benchmarks/results/predict.md

# Train and export the shipped face detector again.
FACES = "$(EDGECOUNT_DATA)/faces"
hog-svm: install
	$(BIN)/edgecount train --model hog-svm --data $(FACES)
	$(BIN)/edgecount export --checkpoint runs/hog-svm/hog-svm.safetensors

hog-comparison: install
	$(BIN)/python recipes/compare_hog.py $(FACES)

dlib-comparison: install
	$(BIN)/pip install dlib-bin
	$(BIN)/python recipes/compare_dlib.py $(FACES)
