# `kgwatch run --data PATH --set KEY=VALUE` writes its values here, so `dvc repro` sees them too.

data: null          # a path, or a list such as [videos, reviewed]; null draws synthetic video
missions: null      # what to watch for, such as [Stealing, Fall]; null takes the data's classes
method: grounded    # or paper
encoder: google/siglip2-base-patch16-224   # a CLIP, X-CLIP or SigLIP model or folder, or imagebind
checkpoint: null    # Meta's .pth file, for imagebind only
seed: 0

graph:
  folder: graphs    # your own graph files, which win over generated ones
  endpoint: null    # an OpenAI-compatible URL, with its key in KGWATCH_LLM_KEY; null works offline
  model: null
  depth: 3

train:              # null takes the method's own value; docs/pipeline.md lists every parameter
  steps: null
  learning_rate: null

adapt:
  rule: null        # module:Class of your own rule; null takes the method's
  metric: euclidean # or cosine or dot: how concepts are read back as words

simulate:
  shifts: null      # such as [[Stealing, Gun]]; null picks one from the data, [] runs none
  anomaly_share: 0.5
  verdicts_per_day: 0   # how many of the box's questions a simulated operator answers
  repeats: 1        # runs of each shift, with seeds from `seed` upward

cluster: null       # a Dask scheduler for encoding and shifts, such as tcp://127.0.0.1:8786
