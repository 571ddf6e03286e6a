# The shipped encoder, from that of yoro-open-1. The model's card has the data and the whole command.
task: open
start: yoro-open-1
steps: 2400
batch_size: 96
precision: fp32
learning_rate: 8.0e-4
weight_decay: 0.05
warm_up: 0.04
schedule: linear
clip_norm: 1
average_decay: 0.99
validations: 4
checkpoint_every: 200
keep: last
open:
  plain: false
  views: [balanced, balanced, balanced]
  zoomed_out_views: 1
  written_share: 0.4
  boxes_share: 0.2
  hold_out_one_in: 10
  cache: runs/features
