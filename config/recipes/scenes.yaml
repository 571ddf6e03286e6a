# A narrow yoro-base from random weights, on the generated scenes of tools/scenes.py.
course: paper
steps: 1500
batch_size: 64
learning_rate: 2e-3
clip_norm: 1
validations: 5
log_every: 100
paper:
  vilt: null
  dropout: 0
  shape:
    width: 48
    layers: 3
    heads: 4
    mlp_width: 96
    short_side: 48
    long_side: 48
    patch_size: 16
