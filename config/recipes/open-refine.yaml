# For a lighter yoro-open: prune a quarter of the adapted tower, and distil it again.
# Set start to the folder that open-distil wrote.
task: distil
start: runs/adapter
steps: 1200
batch_size: 12
precision: bf16
learning_rate: 5.0e-4
weight_decay: 0
warm_up: 0.02
schedule: linear
clip_norm: 1
validations: 5
keep: last
distil:
  teacher_side: 512
  sides: [256, 256, 256, 352, 352, 352, 352, 352, 352, 448]
  prune: 0.25
  frozen_layers: 5
  max_crop: 0.2
  hold_out_one_in: 5
  checked_images: 96
  cache: runs/features
