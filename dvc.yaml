# kgwatch rewrites its own stages here from its stage graph, and keeps any others.
stages:
  prepare:
    desc: Check and encode the videos
    cmd: PATH=".venv/bin:$PATH" kgwatch prepare --no-dvc
    deps:
    - src/kgwatch/data
    - src/kgwatch/errors.py
    - src/kgwatch/files.py
    - src/kgwatch/graph
    - src/kgwatch/inference
    - src/kgwatch/pipeline/cluster.py
    - src/kgwatch/pipeline/embedding_cache.py
    - src/kgwatch/pipeline/footage.py
    - src/kgwatch/pipeline/params.py
    - src/kgwatch/pipeline/paths.py
    - src/kgwatch/pipeline/stages/prepare.py
    - src/kgwatch/training/encoders
    - src/kgwatch/video
    - src/kgwatch/yaml_tree.py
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
    - reports/data_docs:
        persist: true
  kg:
    desc: Generate the concept graphs
    cmd: PATH=".venv/bin:$PATH" kgwatch kg --no-dvc
    deps:
    - graphs
    - artifacts/dataset.json
    - src/kgwatch/data
    - src/kgwatch/errors.py
    - src/kgwatch/files.py
    - src/kgwatch/graph
    - src/kgwatch/inference
    - src/kgwatch/pipeline/outputs.py
    - src/kgwatch/pipeline/params.py
    - src/kgwatch/pipeline/paths.py
    - src/kgwatch/pipeline/stages/kg.py
    - src/kgwatch/training/encoders
    - src/kgwatch/video
    - src/kgwatch/yaml_tree.py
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
    - src/kgwatch/errors.py
    - src/kgwatch/files.py
    - src/kgwatch/graph
    - src/kgwatch/inference
    - src/kgwatch/pipeline/outputs.py
    - src/kgwatch/pipeline/params.py
    - src/kgwatch/pipeline/paths.py
    - src/kgwatch/pipeline/stages/train.py
    - src/kgwatch/training
    - src/kgwatch/video
    - src/kgwatch/yaml_tree.py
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
    - src/kgwatch/data
    - src/kgwatch/errors.py
    - src/kgwatch/files.py
    - src/kgwatch/graph
    - src/kgwatch/inference
    - src/kgwatch/pipeline/cluster.py
    - src/kgwatch/pipeline/embedding_cache.py
    - src/kgwatch/pipeline/footage.py
    - src/kgwatch/pipeline/outputs.py
    - src/kgwatch/pipeline/params.py
    - src/kgwatch/pipeline/paths.py
    - src/kgwatch/pipeline/stages/package.py
    - src/kgwatch/training
    - src/kgwatch/training/encoders
    - src/kgwatch/video
    - src/kgwatch/yaml_tree.py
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
    - src/kgwatch/data
    - src/kgwatch/errors.py
    - src/kgwatch/evaluation
    - src/kgwatch/files.py
    - src/kgwatch/graph
    - src/kgwatch/inference
    - src/kgwatch/page.py
    - src/kgwatch/pipeline/cluster.py
    - src/kgwatch/pipeline/embedding_cache.py
    - src/kgwatch/pipeline/footage.py
    - src/kgwatch/pipeline/outputs.py
    - src/kgwatch/pipeline/params.py
    - src/kgwatch/pipeline/paths.py
    - src/kgwatch/pipeline/stages/evaluate.py
    - src/kgwatch/training
    - src/kgwatch/training/encoders
    - src/kgwatch/video
    - src/kgwatch/yaml_tree.py
    params:
    - seed
    - train
    outs:
    - reports/metrics.json:
        persist: true
    - reports/videos.csv:
        persist: true
    - reports/mistakes.html:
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
    - src/kgwatch/data
    - src/kgwatch/errors.py
    - src/kgwatch/evaluation
    - src/kgwatch/files.py
    - src/kgwatch/graph
    - src/kgwatch/inference
    - src/kgwatch/pipeline/cluster.py
    - src/kgwatch/pipeline/outputs.py
    - src/kgwatch/pipeline/params.py
    - src/kgwatch/pipeline/paths.py
    - src/kgwatch/pipeline/shift_choice.py
    - src/kgwatch/pipeline/stages/simulate.py
    - src/kgwatch/pipeline/tracking/shifts.py
    - src/kgwatch/pipeline/tracking/snapshots.py
    - src/kgwatch/training
    - src/kgwatch/video
    - src/kgwatch/yaml_tree.py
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
- reports/plots/events.png
- reports/plots/precision_recall.png
- reports/plots/class_auc.png
- reports/plots/scores.png
- reports/shifts/auc.png
