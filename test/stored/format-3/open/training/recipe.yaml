task: open
data:
- labels.jsonl
out: open
start: null
after: null
seed: 0
epochs: 1.0
steps: 4
batch_size: 4
device_batch_size: null
precision: fp32
workers: 0
learning_rate: 0.0015
betas:
- 0.9
- 0.98
weight_decay: 0.05
warm_up: 0.04
schedule: linear
clip_norm: 1.0
average_decay: null
validations: 1
keep: last
checkpoint_every: 2
log_every: 50
tensorboard: false
open:
  adapter_from: yoro-open
  encoder:
    width: 8
    layers: 1
    heads: 2
    mlp_width: 8
    dropout: 0.0
    norm_eps: 1.0e-06
    activation: gelu
  candidates: 24
  text_layers: 1
  meaning_dropout: 0.2
  look_dropout: 0.5
  without_features: []
  refine: true
  plain: null
  views:
  - balanced
  without_kinds: []
  written_share: 0.1
  hold_out_one_in: 5
  cache: null
  calibrate: true
  keep_of_start: 0.0
  zoomed_out_views: 0
  boxes: null
  boxes_share: 0.2
  word_learning_rate: 0.0
