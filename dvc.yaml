# kgwatch rewrites its own stages here from its stage graph, and keeps any others.
stages:
  prepare:
    desc: Check and encode the videos
    cmd: PATH=".venv/bin:$PATH" kgwatch prepare --no-dvc
    deps:
    - src/kgwatch/data
    - src/kgwatch/encoders
    - src/kgwatch/errors.py
    - src/kgwatch/files.py
    - src/kgwatch/inference.py
    - src/kgwatch/params.py
    - src/kgwatch/stages/cluster.py
    - src/kgwatch/stages/footage.py
    - src/kgwatch/stages/kept_encoder.py
    - src/kgwatch/stages/prepare.py
    - src/kgwatch/video
    - src/kgwatch/workspace.py
    params:
    - data
    - missions
    - encoder
    - checkpoint
    outs:
    - artifacts/dataset.json:
        persist: true
    - artifacts/encoder:
        persist: true
    - artifacts/examples:
        persist: true
  kg:
    desc: Generate the concept graphs
    cmd: PATH=".venv/bin:$PATH" kgwatch kg --no-dvc
    deps:
    - graphs
    - artifacts/dataset.json
    - src/kgwatch/data
    - src/kgwatch/encoders
    - src/kgwatch/errors.py
    - src/kgwatch/files.py
    - src/kgwatch/graph
    - src/kgwatch/inference.py
    - src/kgwatch/params.py
    - src/kgwatch/stages/kg.py
    - src/kgwatch/stages/prepared.py
    - src/kgwatch/video
    - src/kgwatch/workspace.py
    params:
    - graph
    - encoder
    - checkpoint
    outs:
    - artifacts/graphs:
        persist: true
    - reports/generation.json:
        persist: true
  train:
    desc: Train the detector
    cmd: PATH=".venv/bin:$PATH" kgwatch train --no-dvc
    deps:
    - artifacts/dataset.json
    - artifacts/examples
    - artifacts/graphs
    - src/kgwatch/data
    - src/kgwatch/encoders
    - src/kgwatch/errors.py
    - src/kgwatch/files.py
    - src/kgwatch/graph
    - src/kgwatch/inference.py
    - src/kgwatch/model
    - src/kgwatch/params.py
    - src/kgwatch/stages/prepared.py
    - src/kgwatch/stages/train.py
    - src/kgwatch/video
    - src/kgwatch/workspace.py
    params:
    - method
    - seed
    - train
    - encoder
    - checkpoint
    outs:
    - artifacts/model:
        persist: true
  package:
    desc: Package and check the bundle
    cmd: PATH=".venv/bin:$PATH" kgwatch package --no-dvc
    deps:
    - artifacts/encoder
    - artifacts/examples
    - artifacts/model
    - src/kgwatch/bundle
    - src/kgwatch/data
    - src/kgwatch/encoders
    - src/kgwatch/errors.py
    - src/kgwatch/files.py
    - src/kgwatch/graph
    - src/kgwatch/inference.py
    - src/kgwatch/model
    - src/kgwatch/params.py
    - src/kgwatch/stages/cluster.py
    - src/kgwatch/stages/footage.py
    - src/kgwatch/stages/package.py
    - src/kgwatch/stages/prepared.py
    - src/kgwatch/video
    - src/kgwatch/workspace.py
    outs:
    - artifacts/bundle:
        persist: true
    - reports/packaging.json:
        persist: true
  evaluate:
    desc: Measure the bundle on the test split
    cmd: PATH=".venv/bin:$PATH" kgwatch evaluate --no-dvc
    deps:
    - artifacts/dataset.json
    - artifacts/examples
    - artifacts/model
    - artifacts/bundle
    - src/kgwatch/bundle
    - src/kgwatch/data
    - src/kgwatch/edge/hysteresis.py
    - src/kgwatch/encoders
    - src/kgwatch/errors.py
    - src/kgwatch/experiments/evaluation.py
    - src/kgwatch/experiments/metrics.py
    - src/kgwatch/experiments/plots.py
    - src/kgwatch/files.py
    - src/kgwatch/graph
    - src/kgwatch/inference.py
    - src/kgwatch/model
    - src/kgwatch/params.py
    - src/kgwatch/stages/cluster.py
    - src/kgwatch/stages/evaluate.py
    - src/kgwatch/stages/footage.py
    - src/kgwatch/stages/prepared.py
    - src/kgwatch/video
    - src/kgwatch/workspace.py
    outs:
    - reports/metrics.json:
        persist: true
    - reports/plots:
        persist: true
  simulate:
    desc: Simulate shifts of trend
    cmd: PATH=".venv/bin:$PATH" kgwatch simulate --no-dvc
    deps:
    - artifacts/dataset.json
    - artifacts/examples
    - artifacts/graphs
    - src/kgwatch/adaptation
    - src/kgwatch/bundle
    - src/kgwatch/data
    - src/kgwatch/edge/hysteresis.py
    - src/kgwatch/encoders
    - src/kgwatch/errors.py
    - src/kgwatch/experiments
    - src/kgwatch/files.py
    - src/kgwatch/graph
    - src/kgwatch/inference.py
    - src/kgwatch/model
    - src/kgwatch/params.py
    - src/kgwatch/stages/cluster.py
    - src/kgwatch/stages/prepared.py
    - src/kgwatch/stages/shift_choice.py
    - src/kgwatch/stages/simulate.py
    - src/kgwatch/tracking/snapshots.py
    - src/kgwatch/video
    - src/kgwatch/workspace.py
    params:
    - method
    - seed
    - train
    - adapt
    - simulate
    - encoder
    - checkpoint
    outs:
    - reports/shifts.json:
        persist: true
    - reports/shifts:
        persist: true
metrics:
- reports/metrics.json
- reports/shifts/auc.json
plots:
- ROC:
    x: false_positive_rate
    y:
      reports/plots/roc.json: true_positive_rate
- reports/plots/precision_recall.png
- reports/plots/class_auc.png
- reports/plots/scores.png
- reports/shifts/auc.png
